package reach

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Signals keeps legs from signalling a process that is not the run's own. Such a
// call ends as it would on the host, so `kill -0` tells the truth, but nothing is delivered.
type Signals struct {
	Log      *fence.Log
	Root     string // as in [notify.Listener]
	Services Services
	// Host names a process of the host, or with a negative number a group, and returns
	// the error that signalling it would get. Nil looks in this process's own namespace.
	Host func(pid int) (name string, err error)
	// Relay, if set, says whether the listener must itself deliver what kill sends from one
	// of the run's processes to another, because the fence behind it might not.
	Relay func() bool
}

// Policy returns the policy for a listener.
func (s Signals) Policy() notify.Policy {
	return notify.Policy{
		Calls:  notify.Named("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"),
		Decide: s.decide,
	}
}

func (s Signals) decide(call *notify.Call) notify.Answer {
	pid, signal := int(int32(call.Args[0])), unix.Signal(int32(call.Args[1]))
	switch call.Name {
	case "tgkill", "rt_tgsigqueueinfo":
		signal = unix.Signal(int32(call.Args[2]))
	case "pidfd_send_signal":
		if err := call.Decode(func() (err error) { pid, err = s.behind(call); return err }); err != nil {
			return notify.Undecoded(err, func() { s.Log.Difference(Unreadable(s.Root, call)) })
		}
	}
	if call.Name == "kill" && s.Relay != nil && s.Relay() && pid != 0 && s.owns(pid) && !s.inOwnNamespace(call) {
		var err error
		call.AsCaller(func() { err = unix.Kill(pid, signal) })
		return answer(err)
	}
	// Zero is the caller's own group, and only kill takes a negative number.
	if pid == 0 || pid < 0 && call.Name != "kill" || s.owns(pid) || s.inOwnNamespace(call) {
		return notify.Continue
	}
	host := s.Host
	if host == nil {
		host = s.look
	}
	var name string
	var err error
	call.AsCaller(func() { name, err = host(pid) })
	if signal != 0 && !errors.Is(err, unix.ESRCH) {
		word := cmp.Or(strings.TrimPrefix(unix.SignalName(signal), "SIG"), strconv.Itoa(int(signal)))
		s.Services.LogOf(call, s.Log).Effect(fence.Signal, fmt.Sprintf("%s %d (%s)", word, pid, name), true)
	}
	return answer(err)
}

func answer(err error) notify.Answer {
	var errno unix.Errno
	if errors.As(err, &errno) {
		return notify.Fail(errno)
	}
	return notify.Return(0)
}

// owns is [Owns] for the first argument of kill. No group spans two sessions, so one
// member of the run's own makes the whole group its own, unless it is the warden's.
func (s Signals) owns(pid int) bool {
	if pid > 0 {
		return Owns(s.Root, pid)
	}
	return pid != -1 && -pid != os.Getpid() && slices.ContainsFunc(proc.PIDs(s.Root), func(member int) bool {
		group, _ := unix.Getpgid(member)
		return group == -pid && Owns(s.Root, member)
	})
}

// inOwnNamespace reports whether the caller is in a process namespace that a leg made,
// where numbers mean other processes, all of them the run's own.
func (s Signals) inOwnNamespace(call *notify.Call) bool {
	return len(strings.Fields(proc.Status(s.Root, call.PID)["NSpid"])) > 1
}

func (s Signals) look(pid int) (name string, err error) {
	switch name = proc.Status(s.Root, max(pid, -pid))["Name"]; {
	case pid == -1:
		name = "every process"
	case pid < 0:
		name = "the group of " + cmp.Or(name, "a process that has ended")
	}
	return name, unix.Kill(pid, 0)
}

// behind finds the process that a descriptor stands for: a pidfd, or a folder of /proc.
func (s Signals) behind(call *notify.Call) (pid int, err error) {
	fd := int32(call.Args[0])
	const selfThread, selfProcess = -10000, -10001 // PIDFD_SELF_*
	if fd == selfThread || fd == selfProcess {
		return call.PID, nil
	}
	file, err := call.Resolve(fd, "", false)
	if err != nil {
		return 0, err
	}
	info, _ := os.ReadFile(fmt.Sprintf("%s/proc/%d/fdinfo/%d", s.Root, call.PID, fd))
	_, number, isPidfd := strings.Cut(string(info), "\nPid:")
	if !isPidfd {
		number = strings.TrimPrefix(file.Name, "/proc/")
	}
	if _, err := fmt.Sscan(number, &pid); err != nil {
		return 0, unix.EBADF
	}
	return pid, nil
}
