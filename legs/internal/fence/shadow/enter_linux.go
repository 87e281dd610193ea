package shadow

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Enter moves the calling thread, which must stay locked for good, into the
// view, for which it waits if [World.Build] is still at work. It must call
// [World.Confine] before it starts anything.
func (w *World) Enter() error {
	if err := limitChildren(w.plan.Keep); err != nil {
		return err
	}
	w.listenErr = w.listen() // the fence holds without it
	if err := w.openGateway(); err != nil {
		return err
	}
	if <-w.mounted; w.broken != nil {
		return w.broken
	}
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS); err != nil {
		return step("create a mount namespace", err)
	}
	if err := unix.Chdir(w.root); err != nil {
		return step("enter the view", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return step("make the view the root", err)
	}
	return step("let go of the real root", unix.Unmount(".", unix.MNT_DETACH))
}

// Confine finishes the calling thread's view, with or without the plan's copies.
// What it starts afterwards can neither leave the view nor change it.
func (w *World) Confine(view fence.View) error {
	if view.Copy {
		for _, c := range w.plan.Copies {
			if err := bind(c.From, c.At, sealed); err != nil {
				return step("show the copy at "+c.At, err)
			}
		}
	}
	for _, stub := range view.OwnStubs() {
		// A command that an earlier leg has removed needs no cover.
		if err := bind(stub.From, stub.At, sealed); err != nil && !errors.Is(err, unix.ENOENT) {
			return step("put a stub at "+stub.At, err)
		}
	}
	return dropCapabilities(w.plan.Keep)
}

// limitChildren bounds what the thread's children can gain at exec to keep.
func limitChildren(keep uint64) error {
	for c := range 64 {
		if keep&(1<<c) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(c), 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last that this kernel knows
		} else if err != nil {
			return step("drop capabilities", err)
		}
	}
	return nil
}

// dropCapabilities leaves the thread none to use but those in keep, and none to
// hand down. Its permitted set stays: a leg that lacks part of it may not look
// into this process, whose other threads see the real files.
func dropCapabilities(keep uint64) error {
	header, caps, err := proc.Capabilities()
	if err != nil {
		return err
	}
	for i := range caps {
		caps[i].Effective &= uint32((keep | 1<<unix.CAP_KILL) >> (32 * i))
		caps[i].Inheritable = 0 // which empties the ambient set too
	}
	return step("drop capabilities", errors.Join(unix.Capset(header, &caps[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
}
