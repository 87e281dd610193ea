package shadow

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// apartOnHost reports whether the two ends of a rename or a link lie on different mounts of the host.
func (w *World) apartOnHost(r *request) bool {
	from, to := path.Dir(r.From.Name), path.Dir(r.Path.Name)
	if r.Op == notify.Link && r.from.mountPoint {
		from = r.From.Name
	}
	// Of the sandbox, only the mirror and the temporary folder stand for something on the host.
	own := func(dir string) bool {
		return files.Within(dir, w.plan.Home) && !files.Within(dir, w.plan.Mirror) && !files.Within(dir, w.plan.TempDir)
	}
	if from == to || (own(from) || own(to)) && files.Within(from, w.plan.Home) && files.Within(to, w.plan.Home) {
		return false
	}
	return w.hostMount(from) != w.hostMount(to)
}

// hostMount returns the mount on which the host has a folder of the view.
func (w *World) hostMount(dir string) string {
	live, mirrored := files.Rebase(dir, w.plan.Mirror, "/")
	if !mirrored {
		return w.mounts.holding(dir).at
	}
	if _, known := w.hostMounts[dir]; !known {
		put(&w.hostMounts, dir, w.mounts.holding(files.Resolve(live)).at)
	}
	return w.hostMounts[dir]
}

// hostSpace answers statfs with the host's figures, where the kernel would give the layer's or the sandbox's.
func (w *World) hostSpace(call *notify.Call) notify.Answer {
	c, err := call.File()
	if err != nil || !c.Path.Exists() || c.Path.Handle != "" {
		return notify.Continue
	}
	name := c.Path.Name
	if live, mirrored := files.Rebase(name, w.plan.Mirror, "/"); mirrored {
		name = files.Resolve(live)
	} else if special(name) || files.Within(name, w.plan.Scratch) {
		return notify.Continue
	}
	var space unix.Statfs_t
	if _, err := w.callerOf(call); err != nil || unix.Statfs(w.mounts.holding(name).at, &space) != nil || call.Write(c.Address, bytesOf(&space)) != nil {
		return notify.Continue
	}
	return notify.Return(0)
}
