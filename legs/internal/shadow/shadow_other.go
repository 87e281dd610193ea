//go:build !linux

package shadow

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

var errNotLinux = errors.New("it needs Linux")

// A World cannot be had on this system.
type World struct{}

// Start fails on this system.
func Start(func(*syscall.SysProcAttr) (int, error), func()) (Rights, []int, error) {
	return Rights{}, nil, errNotLinux
}

// Started is false on this system.
func Started() bool { return false }

// LeaveNetwork fails on this system.
func LeaveNetwork() error { return errNotLinux }

// New is never reached on this system.
func New(Plan, []int) *World { return nil }

// Files is never reached on this system.
func Files(*os.File) fs.FS { return nil }

// Build fails on this system.
func (*World) Build() error { return errNotLinux }

// Enter fails on this system.
func (*World) Enter() error { return errNotLinux }

// Confine fails on this system.
func (*World) Confine(bool) error { return errNotLinux }

// Unchanged is never reached on this system.
func (*World) Unchanged() bool { return false }

// Changes fails on this system.
func (*World) Changes() ([]Change, error) { return nil, errNotLinux }

// Root is never reached on this system.
func (*World) Root() *os.File { return nil }

// Moves is never reached on this system.
func (*World) Moves() []Move { return nil }

// Gaps is never reached on this system.
func (*World) Gaps([]string) Gaps { return Gaps{} }

// Unmount fails on this system.
func (*World) Unmount() error { return errNotLinux }
