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

import (
	"strings"

	"github.com/legate-ci/legate/legs/internal/fence"
)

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

func (Fence) Hints(_ fence.View, stderr string) (hints []string) {
	for _, known := range [][2]string{
		{"value too large for defined data type", "shadow cannot copy up what has an owner or a group other than your own: add the path to rewrite or writable; for a new file, naming it in expect.writes is enough"},
		{"device or resource busy", "under shadow, writable paths and the subject's rewritten files cannot be removed or renamed over; empty a folder instead"},
		{"cross-device link", "under shadow, renaming a folder that was there before, or a file from one layer or the sandbox to another, is a move across devices"},
		{"read-only file system", "shadow shows read-only what it cannot copy on write, and the subject's rewritten files"},
	} {
		if strings.Contains(strings.ToLower(stderr), known[0]) {
			hints = append(hints, known[1])
		}
	}
	return hints
}
