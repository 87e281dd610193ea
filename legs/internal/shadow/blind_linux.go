package shadow

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Gaps says where this view falls short: at the given paths, and at all. A thread
// must have entered it.
func (w *World) Gaps(paths []string) Gaps {
	gaps := Gaps{Porous: w.porous, OwnFilesOnly: !w.plan.AllIDs}
	if w.deaf != nil {
		gaps.Deaf = w.deaf.Error()
	}
	for _, p := range paths {
		if spot := w.blindSpot(p); spot != "" {
			gaps.Blind = append(gaps.Blind, spot)
		}
	}
	return gaps
}

func (w *World) blindSpot(p string) (spot string) {
	if w.layerAt(p) == nil {
		return p
	}
	for _, s := range w.sealed {
		if under(s, p) {
			return s
		}
	}
	if w.plan.AllIDs {
		return ""
	}
	_ = filepath.WalkDir(p, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == p && entry.IsDir() { // an anchor's own folder is in the layer already
			return nil
		}
		if l := w.layerAt(name); l != nil && l.lower == l.at && !copyable(name) && (entry.IsDir() || changeable(name)) {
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
