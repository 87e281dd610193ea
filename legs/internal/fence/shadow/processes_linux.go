package shadow

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Legs have process numbers of their own, and a pid file holds one of the host's. So legs
// are given numbers that the host is not using, and a signal to any other number is
// answered from the host's /proc, which the warden still sees.

// A pidRange is the first and the last number that legs' processes are expected to get.
type pidRange [2]uint32

// unusedPIDs picks the upper half of the widest run of numbers that the host does not use.
// The host counts upwards from a process that lives, so it comes to these last.
func unusedPIDs() pidRange {
	text, _ := os.ReadFile("/proc/sys/kernel/pid_max") // this namespace's
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	const leastLimit, reserved = 32768, 300
	low, high, previous := 0, 0, reserved
	for _, pid := range slices.Sorted(slices.Values(append(proc.PIDs(""), cmp.Or(limit, leastLimit)))) {
		if pid-previous > high-low {
			low, high = previous, pid
		}
		previous = max(previous, pid)
	}
	return pidRange{uint32((low + high) / 2), uint32(high - 1)}
}

// numberProcesses makes the namespace count on from the start of the range. The view's /proc must not be sealed yet.
func (w *World) numberProcesses() {
	// Where the kernel has no such knob, a clash is noted when a leg meets one.
	w.numbered = os.WriteFile(w.root+"/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(int(w.pids()[0]))), 0) == nil
}

// signals is the policy that answers for the host's processes. Calls about the legs' own
// numbers never wait for it, where a signal could interrupt them.
func (w *World) signals() notify.Policy {
	policy := reach.Signals{Log: &w.log, Root: w.root, Services: w.reach.Services, Host: hostProcess}.Policy()
	for i, m := range policy.Calls {
		if m.Name != "pidfd_send_signal" {
			policy.Calls[i].Outside = w.pids()
		}
	}
	decide := policy.Decide
	policy.Decide = func(call *notify.Call) notify.Answer {
		pid := int(int32(call.Args[0]))
		if name := proc.Status("", pid)["Name"]; !w.numbered && call.Name == "kill" && name != "" && reach.Owns(w.root, pid) {
			w.log.Difference(fence.Difference{Message: "the leg signalled its own process " + strconv.Itoa(pid) + ", which on the host is the number of " + name})
		}
		return decide(call)
	}
	return policy
}

// hostProcess names a process or a group of the host's, and returns the error that this
// thread would get for signalling it there.
func hostProcess(pid int) (name string, err error) {
	if pid == -1 {
		return "every process", nil
	}
	if pid == 1 { // the warden's number here, so a leg that asks after $PPID must find it
		return "init, or the leg's parent", nil
	}
	if pid > 0 {
		status := proc.Status("", pid)
		return status["Name"], maySignal(pid, status)
	}
	name, err = "the group of a process that has ended", unix.ESRCH
	for _, member := range proc.PIDs("") {
		status := proc.Status("", member)
		if group, _, _ := strings.Cut(status["NSpgid"], "\t"); group != strconv.Itoa(-pid) {
			continue
		}
		if member == -pid {
			name = "the group of " + status["Name"]
		}
		if err != nil {
			err = maySignal(member, status)
		}
	}
	return name, err
}

// maySignal applies the kernel's rule: root may, and so may the process's real or saved user.
func maySignal(pid int, status map[string]string) error {
	const realID, saved, unmapped = 0, 2, 65534
	ids, user := strings.Fields(status["Uid"]), unix.Geteuid()
	switch own := strconv.Itoa(user); {
	case len(ids) <= saved:
		return unix.ESRCH
	case user == 0:
		return nil
	case ids[realID] != own && ids[saved] != own:
		return unix.EPERM
	case user == unmapped && unix.Access("/proc/"+strconv.Itoa(pid)+"/environ", unix.R_OK) != nil:
		return unix.EPERM // every user that the namespace lacks shows as this one
	}
	return nil
}
