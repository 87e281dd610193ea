package seccomp

import (
	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
)

// proofErrno is an error that only the listener would give to the trial call.
const proofErrno = unix.EKEYREJECTED

// proof answers the trial call by which the calling thread makes sure that calls reach
// the listener, and that their arguments can be read there.
func proof(probe string) notify.Policy {
	thread := unix.Gettid()
	return notify.Policy{Calls: notify.Named("unlinkat"), Decide: func(call *notify.Call) notify.Answer {
		if call.PID != thread {
			return notify.Continue
		}
		if c, err := call.File(); err == nil && c.Path.Name == probe {
			return notify.Fail(proofErrno)
		}
		return notify.Continue
	}}
}
