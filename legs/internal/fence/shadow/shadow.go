// Package shadow is the fence that gives legs a copy-on-write view of the whole
// file system.
//
// The warden starts in namespaces of its own, and mounts the view aside. Each
// thread that starts legs makes the view its root. The other threads keep the
// real files, which is what the layers are compared with after each leg.
//
// Only the sandbox and the writable paths can be changed for real. A leg can still
// read all that its user can, and ask for anything through a socket it is given.
package shadow

import "github.com/legate-ci/legate/legs/internal/fence"

// Fence is the [fence.Fence] named shadow.
type Fence struct{}

func (Fence) Name() string               { return "shadow" }
func (Fence) Probe(string) (bool, error) { return false, nil }

func (Fence) Traits() fence.Traits {
	return fence.Traits{
		HoldsContent: true, HoldsMetadata: true, HoldsNetwork: true, SeesWrites: true, HasLayer: true, InPlace: true, OwnNetwork: true, HoldsCommands: true,
		Cure: "shadow needs Linux 5.12 or later, and user namespaces that may mount. " +
			"On Ubuntu: sysctl -w kernel.apparmor_restrict_unprivileged_userns=0. " +
			"In Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined. " +
			"Inside another sandbox it may not be had at all",
	}
}

// Hints has none: what the view does otherwise than the host is a difference of the leg that it befalls.
func (Fence) Hints(fence.View, string) []string { return nil }
