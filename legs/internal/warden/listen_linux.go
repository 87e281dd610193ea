package warden

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// CanListen reports whether this process could have a seccomp listener.
func CanListen() bool {
	return proc.OnThrowawayThread(func() error { return listen(notify.Policy{Calls: notify.Named("bind")}) }) == nil
}

// listenForServices gives the calling thread the listener that services need, if its fence
// has none of its own. Where none can be had, [CanListen] has said so.
func (s *server) listenForServices() error {
	if s.services != nil && !s.traits.HoldsNetwork {
		_ = listen(reach.Services{Services: s.services, Traits: s.traits, Ports: s.setup.Spec.Ports}.Policy())
	}
	return nil
}

func listen(policy notify.Policy) error {
	listener := notify.Listener{Policies: []notify.Policy{policy}}
	err := listener.Install()
	if errors.Is(err, unix.EACCES) && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
		err = listener.Install()
	}
	return err
}

// hideKeeper keeps legs from looking into a keeper whose warden has namespaces of its own.
// Its program is a real file, which they would reach through /proc.
func hideKeeper() error {
	if os.Getppid() != 1 {
		return nil
	}
	return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}
