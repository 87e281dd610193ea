package shadow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// name returns a new path in dir.
func (w *World) name(dir, purpose string) string {
	w.names++
	return dir + "/" + purpose + strconv.Itoa(w.names)
}

// overlay shows the folder lower at the path at, with a new layer on top.
// Layers go on disk, where a large file costs no memory; if that file system
// cannot hold one, as in most containers, they go in memory.
func (w *World) overlay(at, lower string, m mount) error {
	// On the sandbox's own file system, a layer can share files with it.
	inMemory := m.fstype == "tmpfs" && m != w.mounts.holding(w.plan.Private)
	if m.readOnly || inMemory || w.outOfReach(at) {
		return w.overlayIn(w.stage, at, lower, m) // quicker, and no large file moves into memory for it
	}
	err := w.overlayIn(w.store, at, lower, m)
	if err != nil && w.store != w.stage {
		if err = w.overlayIn(w.stage, at, lower, m); err == nil {
			w.store = w.stage
		}
	}
	return err
}

// outOfReach reports whether a layer over dir could take no write: this user
// may not add to it, and the kernel can copy up nothing that is in it.
func (w *World) outOfReach(dir string) bool {
	if w.plan.AllIDs || unix.Access(dir, unix.W_OK) == nil || slices.ContainsFunc(w.plan.Anchors, func(p string) bool { return files.Within(p, dir) }) {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return copyable(dir + "/" + e.Name()) })
}

func (w *World) overlayIn(store, at, lower string, m mount) error {
	l := &layer{at: at, lower: lower, upper: w.name(store, "upper"), made: time.Now(), xattrPrefix: "user.overlay."}
	work := w.name(store, "work")
	if err := errors.Join(os.Mkdir(l.upper, 0o700), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	if err := w.makeFolders(l); err != nil {
		return err
	}
	flags := uintptr(unix.MS_NODEV)
	if m.readOnly {
		flags |= unix.MS_RDONLY
	}
	if m.noExec {
		flags |= unix.MS_NOEXEC
	}
	escape := strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`).Replace
	// volatile: a throwaway layer is not worth a sync of the host's disk.
	// xino: files and folders are on one device, as du -x and find -xdev expect.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,volatile,xino=on,", escape(lower), escape(l.upper), escape(work))
	extras := []string{"userxattr"}
	if w.plan.RealRoot {
		// With these the kernel renames folders, keeps hard links together, and copies no bytes for a chmod.
		l.xattrPrefix, extras = "trusted.overlay.", []string{"redirect_dir=on,index=on,metacopy=on", "index=off"}
	}
	var err error
	for _, extra := range extras {
		if err = unix.Mount(m.source, w.root+at, "overlay", flags, options+extra); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	// When it cannot use the layer, the kernel mounts read-only and calls it a success.
	var mounted unix.Statfs_t
	if err := unix.Statfs(w.root+at, &mounted); err != nil || mounted.Flags&unix.ST_RDONLY != 0 && !m.readOnly {
		return errors.Join(unix.EROFS, unix.Unmount(w.root+at, unix.MNT_DETACH))
	}
	if l.mount, _, err = mountOf(unix.AT_FDCWD, w.root+at); err != nil {
		return err
	}
	l.index = work + "/index"
	l.indexed = w.plan.RealRoot && unix.Access(l.index, unix.F_OK) == nil // not every file system allows one
	w.layers, w.backings[l.mount] = append(w.layers, l), backing{mount: l.mount, layer: l}
	return nil
}

// makeFolders gives a layer its top folder, and those that lead to an anchor. The
// kernel cannot copy a folder up whose owner is not mapped, so a write below
// one would otherwise fail and leave no trace.
func (w *World) makeFolders(l *layer) error {
	folders := []string{l.at}
	if !w.plan.AllIDs && l.lower == l.at {
		for _, p := range w.plan.Anchors {
			for ; p != l.at && files.Within(p, l.at); p = filepath.Dir(p) {
				if info, err := os.Lstat(p); err == nil && info.IsDir() {
					folders = append(folders, p)
				}
			}
		}
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	for _, p := range folders[1:] {
		if err := os.Mkdir(l.upper+l.relative(p), 0o700); err != nil {
			return err
		}
	}
	for _, p := range folders {
		if err := w.imitate(p, l.upper+l.relative(p)); err != nil {
			return err
		}
	}
	return nil
}

// imitate gives double the mode, owner and times of original. Where it has to
// stay this user's own, its owner gets the access that the user really has.
func (w *World) imitate(original, double string) error {
	var st unix.Stat_t
	if err := unix.Stat(original, &st); err != nil {
		return err
	}
	mode := st.Mode & 0o7777
	if !w.plan.AllIDs || unix.Chown(double, int(st.Uid), int(st.Gid)) != nil {
		if int(st.Uid) != os.Geteuid() {
			put(&w.standIns, original, true)
		}
		mode &^= 0o700
		for _, access := range []uint32{unix.R_OK, unix.W_OK, unix.X_OK} {
			if unix.Access(original, access) == nil {
				mode |= access << 6
			}
		}
	}
	return errors.Join(unix.Chmod(double, mode), unix.UtimesNano(double, []unix.Timespec{st.Atim, st.Mtim}))
}

// serviceFolders lists the folders that the system has set aside for this user
// below folders of root's, such as a service's logs.
func serviceFolders() []string {
	folders := []string{"/var/tmp", "/run/lock"}
	for _, parent := range []string{"/var/lib", "/var/log", "/var/cache", "/var/spool", "/var/backups", "/var/opt", "/var/www", "/usr/local"} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if p := parent + "/" + entry.Name(); entry.IsDir() && unix.Access(p, unix.W_OK) == nil {
				folders = append(folders, p)
			}
		}
	}
	return slices.DeleteFunc(folders, func(p string) bool {
		resolved, _ := filepath.EvalSymlinks(p)
		return resolved != p
	})
}

// overlayClone overlays a copy of the mount at p that has no mounts below it.
func (w *World) overlayClone(p string, clone int, m mount) error {
	lower := w.name(w.stage, "clone")
	if err := os.Mkdir(lower, 0o700); err != nil {
		return err
	}
	if err := attach(clone, lower); err != nil {
		return err
	}
	return w.overlay(p, lower, m)
}
