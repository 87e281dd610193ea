//go:build !linux

package shadow

import (
	"errors"

	"github.com/legate-ci/legate/legs/internal/fence"
)

func (Fence) Launch(fence.Launcher) (fence.Handover, error) {
	return fence.Handover{}, errors.New("it needs Linux")
}

// Enforcer is never reached, since no warden starts.
func (Fence) Enforcer() fence.Enforcer { return nil }
