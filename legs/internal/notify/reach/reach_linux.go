// Package reach has the policies for what a leg reaches other than files: processes,
// by [Signals], and servers, by [Network]. Each lets a leg reach what is the run's
// own, and logs the rest as effects.
package reach

import (
	"os"
	"strconv"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Owns reports whether a process or a thread is the run's own: one that descends
// from this process, which adopts every orphan. root is as in [notify.Listener].
func Owns(root string, pid int) bool {
	for self := os.Getpid(); pid > 0; {
		if pid, _ = strconv.Atoi(proc.Status(root, pid)["PPid"]); pid == self {
			return true
		}
	}
	return false
}

// Unreadable is the difference for a call that was denied because its arguments could not be read.
func Unreadable(root string, call *notify.Call) fence.Difference {
	return fence.Difference{
		MayHideWrite: true,
		Message: "legate could not read what " + proc.Status(root, call.PID)["Name"] + " asked for in " + call.Name +
			", and denied it: the process is not dumpable, changed its user without starting a program, or works deeper than a path can name; " +
			"for the first two, run legate as root with CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)",
	}
}
