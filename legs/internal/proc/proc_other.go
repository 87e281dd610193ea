//go:build !linux

package proc

import (
	"os"
	"syscall"
)

const adoptsOrphans = false

const ownDescriptors = "/dev/fd"

// AdoptOrphans does nothing here: only the process group can be followed.
func AdoptOrphans() error { return nil }

// Self is a path that runs this program.
func Self() (string, error) { return os.Executable() }

// KillMarked does nothing here: other processes' environments cannot be listed.
func KillMarked(string) {}

func pipe() (r, w int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var p [2]int
	if err = syscall.Pipe(p[:]); err == nil {
		syscall.CloseOnExec(p[0])
		syscall.CloseOnExec(p[1])
	}
	return p[0], p[1], err
}

func ownPipe(int, *syscall.Credential) error { return nil }

func childAttr(*int, bool) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func descendants(int, []int) []relative { return nil }

func onMainThread() bool { return false }
