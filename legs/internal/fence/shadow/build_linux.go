package shadow

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
	"github.com/legate-ci/legate/legs/internal/wire"
	"github.com/legate-ci/legate/watch/files"
)

// A plan is what the view is to hold, and what the warden may do to build it.
type plan struct {
	fence.Spec
	rights
}

// A World is the view, mounted aside, and the layers behind it. It is the fence's [fence.Enforcer].
type World struct {
	plan      plan
	mounts    mountTable
	clones    map[string]int
	stage     string // a tmpfs that holds every mount made here
	root      string // the view
	store     string // where the next layer goes
	names     int    // for unique names under stage and store
	layers    []*layer
	sealed    []string // the parts of the view that are read-only for want of a layer
	unlayered []string // those of them that could hold a FIFO or a socket
	top       *os.File // the view's top folder
	listenErr error    // why legs' calls are not heard, if they are not
	net       network
	reach     reach.Network
	pids      func() pidRange
	numbered  bool // legs' processes have numbers from pids

	mounted chan struct{} // closed once the view is whole, or known to be broken
	broken  error

	log fence.Log

	fence.MemoryFiles
	hearing
	backings      map[uint64]backing // by the number of the mount
	standIns      map[string]bool    // other users' folders and files, which the view shows as this user's
	watched       map[string]bool
	userNamespace string
	blindSpots    []string // nil until they have been looked for
}

func (Fence) Enforcer() fence.Enforcer {
	return &World{clones: map[string]int{}, backings: map[uint64]backing{}, mounted: make(chan struct{}), store: "."}
}

// Configure takes the plan, and the copies of mounts that [Fence.Launch] made.
func (w *World) Configure(spec fence.Spec, handover fence.Handover) error {
	w.plan.Spec, w.stage, w.root = spec, spec.Private, spec.Private+"/root"
	w.reach.Log, w.reach.Root, w.reach.Spec, w.pids = &w.log, w.root, spec, sync.OnceValue(unusedPIDs)
	w.reach.Services = reach.Services{Services: handover.Services, Root: w.root, Traits: Fence{}.Traits()}
	if err := wire.Read(bytes.NewReader(handover.Data), &w.plan.rights); err != nil {
		return err
	}
	if len(handover.Files) != len(w.plan.Clones) {
		return errors.New("cannot keep every mount open: raise the limit on open files")
	}
	for i, clone := range handover.Files {
		w.clones[w.plan.Clones[i]] = clone
	}
	return nil
}

// Build mounts the view, proves it with a write, and reads its layers as they are before any leg.
func (w *World) Build() error {
	w.broken = w.mountAll()
	if close(w.mounted); w.broken != nil {
		return w.broken
	}
	for _, l := range w.layers {
		var err error
		if l.top, err = unix.Open(l.upper, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return step("open a layer", err)
		}
		if _, err = l.read(nil); err != nil {
			return err
		}
	}
	return nil
}

func (w *World) mountAll() (err error) {
	if !inOwnNamespace() {
		return errors.New("not in a process namespace of its own")
	}
	for _, do := range []func() error{w.prepare, func() error { return w.place("/") }, w.prove, w.addShortcut, w.addBundles, w.addReal, w.addSocketsAndStubs} {
		if err := do(); err != nil {
			return err
		}
	}
	w.top, err = os.OpenFile(w.root, unix.O_PATH, 0)
	return err
}

func (w *World) prepare() (err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return step("mount in a user namespace", err)
	}
	if w.mounts, err = readMounts(); err != nil {
		return err
	}
	if !w.plan.AllIDs {
		w.plan.Anchors = slices.Concat(w.plan.Anchors, []string{w.plan.Scratch}, serviceFolders())
	}
	for _, p := range w.plan.Watched {
		put(&w.watched, p, true)
	}
	if w.userNamespace, err = os.Readlink("/proc/self/ns/user"); err != nil {
		return err
	}
	// The stage covers the folder that the layers go in, which stays in reach as ".".
	if err := errors.Join(os.Mkdir(w.plan.Private, 0o700), os.Chdir(w.plan.Private)); err != nil {
		return err
	}
	if err := mountMemory(w.stage, "700"); err != nil {
		return err
	}
	return os.Mkdir(w.root, 0o700)
}

// place puts the folder or file at p into the view, and all that is below it.
func (w *World) place(p string) error {
	switch p {
	case "/proc":
		return w.placeProc()
	case "/dev":
		return w.placeDev()
	case "/sys":
		w.sealed = append(w.sealed, p)
		return bind(p, w.root+p, sealed)
	}
	m, below := w.mounts.holding(p), w.mounts.below(p)
	var st unix.Stat_t
	if unix.Fstatat(unix.AT_FDCWD, p, &st, unix.AT_NO_AUTOMOUNT|unix.AT_SYMLINK_NOFOLLOW) != nil {
		return nil // out of this user's reach, or gone
	}
	clone, cloned := w.clones[p]
	var err error
	switch kind := st.Mode & unix.S_IFMT; {
	case kind == unix.S_IFREG && m.fstype != "nsfs":
		return w.placeSealed(p)
	case kind != unix.S_IFDIR:
		return nil // a socket or a device that is mounted by itself
	case !m.overlayable() || unix.Access(p, unix.X_OK) != nil:
		err = errors.ErrUnsupported
	case len(below) == 0:
		err = w.overlay(p, p, m)
	case cloned:
		err = w.overlayClone(p, clone, m)
	default:
		var parts []string
		if parts, err = w.overlaySkeleton(p, m); err == nil {
			below = parts
		}
	}
	if err != nil {
		if err := w.placeSealed(p); err != nil {
			return err
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			w.unlayered = append(w.unlayered, p)
		}
		below = w.waysDown(p, below)
	}
	for _, part := range below {
		if err := w.place(part); err != nil {
			return err
		}
	}
	return nil
}

// placeSealed shows p read-only.
func (w *World) placeSealed(p string) error {
	if err := bind(p, w.root+p, sealed); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil // it went away, or nothing of it can be reached
	} else if err != nil {
		return err
	}
	w.sealed = append(w.sealed, p)
	return nil
}

// waysDown lists what may yet get a layer inside the read-only folder dir: its
// mounts, and the folders that lead to an anchor.
func (w *World) waysDown(dir string, mounts []string) []string {
	if len(mounts) == 0 {
		return nil // dir itself was tried, and its folders would fare no better
	}
	var ways []string
	for _, p := range slices.Concat(mounts, w.plan.Anchors) {
		if p != dir && files.Within(p, dir) {
			first, _, _ := strings.Cut(strings.TrimPrefix(p[len(dir):], "/"), "/")
			ways = append(ways, filepath.Join(dir, first))
		}
	}
	slices.Sort(ways)
	return slices.Compact(ways)
}

// prove writes through the view, and looks for the write in the real folder.
func (w *World) prove() error {
	probe := w.plan.Private + ".probe"
	if err := os.WriteFile(w.root+probe, nil, 0o600); err != nil {
		return fmt.Errorf("no copy-on-write layer could be put over %s: %w", filepath.Dir(w.plan.Scratch), errors.Unwrap(err))
	}
	if _, err := os.Lstat(probe); !errors.Is(err, unix.ENOENT) {
		return errors.New("a trial write reached the real file system")
	}
	return nil
}

// addShortcut makes the short link to the sandbox, in a layer: no real path is in the view yet.
// If that fails, legate finds no link and gives legs the long path.
func (w *World) addShortcut() error {
	if link := w.plan.Shortcut; link.At != "" {
		_ = os.Symlink(link.From, w.root+link.At)
	}
	return nil
}

// addReal binds the paths that legs really write.
func (w *World) addReal() error {
	for _, p := range w.plan.Writable {
		if err := bind(p, w.root+p, unix.MOUNT_ATTR_NODEV); err != nil {
			return err
		}
	}
	// The layers and the other sandboxes lie beside the runner's own folder.
	hidden := w.root + w.plan.Scratch
	if err := mountMemory(hidden, "711"); err != nil {
		return err
	}
	if err := os.Mkdir(w.root+w.plan.Home, 0o700); err != nil {
		return err
	}
	if err := seal(hidden); err != nil {
		return err
	}
	return bind(w.plan.Home, w.root+w.plan.Home, unix.MOUNT_ATTR_NODEV)
}

// layerAt returns the layer that takes writes to p, if one does.
func (w *World) layerAt(p string) (found *layer) {
	for _, l := range w.layers {
		if files.Within(p, l.at) && (found == nil || len(l.at) > len(found.at)) {
			found = l
		}
	}
	for _, s := range w.sealed {
		if found != nil && files.Within(p, s) && len(s) > len(found.at) {
			return nil
		}
	}
	return found
}

// Release takes every mount made here out of the real view, if the warden has yet to remove the scratch folder.
func (w *World) Release(killed bool) error {
	if !killed {
		return nil
	}
	return unix.Unmount(w.stage, unix.MNT_DETACH)
}
