//go:build !linux

package seccomp

import (
	"errors"

	"github.com/legate-ci/legate/legs/internal/fence"
)

var errNotLinux = errors.New("it needs Linux")

func (Fence) Probe(string) (bool, error)                    { return true, errNotLinux }
func (Fence) Launch(fence.Launcher) (fence.Handover, error) { return fence.Handover{}, errNotLinux }
