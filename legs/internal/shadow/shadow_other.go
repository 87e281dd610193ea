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

// Namespaces fails on this system.
func Namespaces() (*syscall.SysProcAttr, Rights, []*os.File, error) {
	return nil, Rights{}, nil, errNotLinux
}

// LeaveNetwork fails on this system.
func LeaveNetwork() error { return errNotLinux }

// Build fails on this system.
func Build(Plan, int) (*World, error) { return nil, errNotLinux }

// Files is never reached on this system.
func Files(*os.File) fs.FS { return nil }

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

// Deaf is never reached on this system.
func (*World) Deaf() error { return errNotLinux }

// Moves is never reached on this system.
func (*World) Moves() []Move { return nil }

// Gaps is never reached on this system.
func (*World) Gaps([]string) Gaps { return Gaps{} }

// Unmount fails on this system.
func (*World) Unmount() error { return errNotLinux }
