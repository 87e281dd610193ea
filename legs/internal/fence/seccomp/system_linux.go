package seccomp

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
)

// systemPolicy denies the calls that change the machine as a whole, or that would get past the other policies.
func (e *enforcer) systemPolicy() notify.Policy {
	calls := notify.Named(
		"io_uring_setup", // its requests make no system calls
		"mount", "umount2", "pivot_root", "fsopen", "fspick", "move_mount", "mount_setattr", "open_tree_attr", "setns", "open_by_handle_at",
		"swapon", "swapoff", "acct", "reboot", "kexec_load", "kexec_file_load", "init_module", "finit_module", "delete_module",
		"sethostname", "setdomainname", "settimeofday", "clock_settime",
	)
	return notify.Policy{Calls: calls, Decide: func(call *notify.Call) notify.Answer {
		if call.Name == "io_uring_setup" {
			return notify.Fail(unix.ENOSYS) // programs then do without, as on an older kernel
		}
		e.log.Difference(fence.Difference{Message: "the system call " + call.Name + " was denied: no leg may make it under seccomp"})
		return notify.Fail(unix.EPERM)
	}}
}

// readablePolicy keeps a process that asks not to be dumpable, as gpg-agent and ssh-agent do, within
// the listener's sight. Its request succeeds and does nothing. With CAP_SYS_PTRACE there is no need.
func (e *enforcer) readablePolicy() notify.Policy {
	if e.readsAll {
		return notify.Policy{}
	}
	return notify.Policy{Calls: []notify.Match{{Name: "prctl", Equals: unix.PR_SET_DUMPABLE}}, Decide: func(call *notify.Call) notify.Answer {
		if call.Args[1] == 0 {
			return notify.Return(0)
		}
		return notify.Continue
	}}
}

// ipcPolicy keeps legs from removing the System V memory, semaphores and queues that were there before them.
func (e *enforcer) ipcPolicy() notify.Policy {
	policy, hosts := notify.Policy{}, map[string]bool{}
	for _, kind := range []string{"shm", "msg", "sem"} {
		policy.Calls = append(policy.Calls, notify.Match{Name: kind + "ctl"})
		table, _ := os.ReadFile("/proc/sysvipc/" + kind)
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); len(row) > 1 {
				hosts[kind+"ctl "+row[1]] = true
			}
		}
	}
	policy.Decide = func(call *notify.Call) notify.Answer {
		command := call.Args[1]
		if call.Name == "semctl" {
			command = call.Args[2]
		}
		object := call.Name + " " + strconv.Itoa(int(int32(call.Args[0])))
		if command := uint8(command); command != unix.IPC_RMID && command != unix.IPC_SET || !hosts[object] {
			return notify.Continue
		}
		e.log.Difference(fence.Difference{Message: object + " was denied: it would remove or change an IPC object of the host's"})
		return notify.Fail(unix.EPERM)
	}
	return policy
}

// denyForeign answers a call of another architecture, whose numbers the policies do not know.
func (e *enforcer) denyForeign(*notify.Call) notify.Answer {
	e.log.Difference(fence.Difference{Message: "a 32-bit program cannot run under seccomp: all its system calls were denied", MayHideWrite: true})
	return notify.Fail(unix.ENOSYS)
}
