// Package seccomp is the fence for containers, which forbid the namespaces that shadow needs.
//
// A listener is asked about every system call that could change a file or reach
// another process or a server. It denies and records what a leg may not do. Landlock
// stands behind it, so that a call that the listener misjudges still writes no file.
// There is no layer: a write either happens or fails.
package seccomp

import (
	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/fence/none"
)

// Fence is the [fence.Fence] named seccomp.
type Fence struct{ none.Fence }

func (Fence) Name() string { return "seccomp" }

func (Fence) Traits() fence.Traits {
	return fence.Traits{
		HoldsContent: true, HoldsMetadata: true, HoldsNetwork: true, SeesWrites: true, HoldsCommands: true,
		Cure: "seccomp needs Linux 5.13 or later with landlock in the lsm= boot parameter, kernel.yama.ptrace_scope below 2, " +
			"and no other seccomp listener above legate, such as another gate's; gVisor has none of this",
	}
}
