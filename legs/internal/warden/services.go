package warden

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
)

// A Service is what is known of one that has ended, or cannot be trusted.
type Service struct {
	Name, Fault string
	Output      []byte
}

// A kept is the warden's end of one keeper.
type kept struct {
	name string
	pid  int
	conn *conn
	told bool // legate knows of its fault

	ended chan struct{}
	fault string // set before ended is closed

	mu     sync.Mutex
	output []byte
}

// keptOutput is how much of the end of a service's output is kept.
const keptOutput = 64 << 10

// startService starts a keeper from the calling thread, and returns when that has started the command.
func (s *server) startService(name string, cmd proc.Command) (err error) {
	k := &kept{name: name, ended: make(chan struct{})}
	if k.pid, k.conn, err = startSelf([]string{keeperName}, &syscall.SysProcAttr{}); err != nil {
		return fmt.Errorf("cannot start the process that supervises it: %w", err)
	}
	s.services.SetKeeper(k.pid, name)
	var first reply
	if k.conn.send(&request{Job: Job{Command: cmd}}) != nil || k.conn.receive(&first) != nil {
		first.Error = "the process that supervises it has died"
	}
	if first.Error != "" {
		s.services.SetKeeper(k.pid, "")
		return errors.Join(errors.New(first.Error), unix.Close(k.conn.fd))
	}
	s.kept = append(s.kept, k)
	go func() {
		k.fault = k.follow()
		s.services.SetKeeper(k.pid, "")
		close(k.ended)
	}()
	return nil
}

// follow keeps what the service prints, and returns why it ended, unless it was stopped.
func (k *kept) follow() (fault string) {
	for {
		var r reply
		switch end := &r.Outcome; {
		case k.conn.receive(&r) != nil:
			return "lost the process that supervises it, which was killed"
		case r.Stream != 0:
			k.keep(r.Output)
		case end.Cause == proc.Stopped:
			return ""
		case end.Signal != 0:
			return "was ended by " + cmp.Or(unix.SignalName(end.Signal), end.Signal.String())
		default:
			return fmt.Sprint("exited with ", end.Code)
		}
	}
}

func (k *kept) keep(p []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.output = append(k.output, p...); len(k.output) > 2*keptOutput {
		// A line that is cut could hold the end of a secret, which would no longer be known for one.
		_, whole, _ := bytes.Cut(k.output[len(k.output)-keptOutput:], []byte("\n"))
		k.output = slices.Clone(whole)
	}
}

// hasEnded waits for the service's end, for no longer than patience.
func (k *kept) hasEnded(patience time.Duration) bool {
	select {
	case <-k.ended:
		return true
	default:
	}
	select {
	case <-k.ended:
		return true
	case <-time.After(patience):
		return false
	}
}

// keepers lists the processes that are no leg's.
func (s *server) keepers() (pids []int) {
	for _, k := range s.kept {
		if s.services.Keeper(k.pid) != "" {
			pids = append(pids, k.pid)
		}
	}
	return pids
}

// reportServices lists the services with a fault that legate has not heard of, or all.
func (s *server) reportServices(all bool) (list []Service) {
	for _, k := range s.kept {
		var patience time.Duration
		if !all && proc.IsChildless(k.pid) { // its keeper is about to say why
			patience = time.Second
		}
		fault := s.services.Fault(k.name)
		if k.hasEnded(patience) {
			fault = cmp.Or(fault, k.fault)
		}
		if k.told {
			fault = ""
		}
		if fault != "" || all {
			k.mu.Lock()
			list, k.told = append(list, Service{k.name, fault, slices.Clone(k.output)}), true
			k.mu.Unlock()
		}
	}
	return list
}

// stopServices ends the services, last first, since a later one may need an earlier one to end well.
func (s *server) stopServices() (end Outcome) {
	if len(s.kept) == 0 {
		return end
	}
	for _, k := range slices.Backward(s.kept) {
		_ = unix.Shutdown(k.conn.fd, unix.SHUT_WR)
		k.hasEnded(stopPatience + time.Second)
	}
	end.Services = s.reportServices(true)
	end.Survivors = proc.KillChildren()
	for _, k := range s.kept {
		if k.hasEnded(time.Second) {
			_ = unix.Close(k.conn.fd)
		}
	}
	s.kept = nil
	return end
}
