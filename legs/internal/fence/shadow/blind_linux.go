package shadow

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/watch/files"
)

// Describe returns the view's top folder, and says where the view falls short.
func (w *World) Describe() (root int, gaps []fence.Gap) {
	note := func(text string) { gaps = append(gaps, fence.Gap{Note: text}) }
	if len(w.unlayered) > 0 {
		note("read-only, for want of a layer, and a FIFO there still reaches its reader: " + strings.Join(w.unlayered, ", "))
	}
	if w.listenErr != nil {
		note("seccomp cannot report legs' calls here, so a rename or link across layers fails, and a write that fails is not seen: " + w.listenErr.Error())
		for _, p := range w.plan.Survey {
			if spot := w.blindSpot(p); spot != "" {
				note("a write to " + spot + " fails, but the attempt is not seen: no copy-on-write layer can take it")
			}
		}
	}
	return int(w.top.Fd()), gaps
}

// admitBlindSpots is for a leg whose calls were not all heard. The layers still show
// its writes, but for those that they could not take.
func (w *World) admitBlindSpots() {
	if w.blindSpots == nil {
		w.blindSpots = []string{}
		for _, p := range w.plan.Roots {
			if spot := w.blindSpot(p); spot != "" {
				w.blindSpots = append(w.blindSpots, spot)
			}
		}
	}
	spots := w.blindSpots
	for _, p := range w.plan.Roots {
		if l := w.layerAt(p); l != nil && l.isFull() {
			spots = append(slices.Clip(spots), p)
		}
	}
	if len(spots) > 0 {
		w.log.Difference(fence.Difference{Path: spots[0], MayHideWrite: true, Message: "a write to it would have failed unseen: the layer cannot take it, and " + w.unheard})
	}
}

// blindSpot finds a place at or below p where a write fails and leaves no trace in
// a layer. The file is as safe there as anywhere, but only the listener sees the attempt.
func (w *World) blindSpot(p string) (spot string) {
	if w.layerAt(p) == nil {
		return p
	}
	for _, s := range w.sealed {
		if files.Within(s, p) {
			return s
		}
	}
	_ = filepath.WalkDir(p, func(name string, entry fs.DirEntry, err error) error {
		if l := w.layerAt(name); err == nil && l != nil && (entry.IsDir() || changeable(name)) && w.whyNotCopied(l, name) != "" {
			spot = name
			return fs.SkipAll
		}
		return nil
	})
	return spot
}

// copyable reports whether the kernel can copy a file up: its owner and its
// group must both be mapped, and only this user's own are.
func copyable(name string) bool {
	var st unix.Stat_t
	if unix.Lstat(name, &st) != nil {
		return true
	}
	if int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid() {
		return false
	}
	// An id that is not mapped shows as 65534, which may be the user's own too.
	// Only a file's real owner may open it with O_NOATIME.
	const overflowID = 65534
	if kind := st.Mode & unix.S_IFMT; st.Uid != overflowID || kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return true
	}
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOATIME|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		_ = unix.Close(fd)
	}
	return err == nil
}

// changeable reports whether this user could write, replace or remove a file.
func changeable(name string) bool {
	return unix.Access(name, unix.W_OK) == nil || unix.Access(filepath.Dir(name), unix.W_OK) == nil
}
