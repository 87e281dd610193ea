package seccomp

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// confined runs work on a thread behind the fence, with a sandbox in a scratch folder.
func confined(t *testing.T, work func(e *enforcer)) {
	if _, err := (Fence{}).Probe(t.TempDir()); err != nil {
		t.Skip(err)
	}
	e := &enforcer{}
	err := errors.Join(e.Configure(fence.Spec{Scratch: t.TempDir(), Home: t.TempDir()}, fence.Handover{}), proc.OnThrowawayThread(func() error {
		err := e.Confine(fence.View{})
		if err == nil {
			work(e)
		}
		return err
	}))
	if err != nil {
		t.Fatal(err)
	}
}

func TestLandlockHoldsWhatTheListenerLetsThrough(t *testing.T) {
	outside := t.TempDir()
	confined(t, func(e *enforcer) {
		e.mu.Lock()
		e.spec.Writable = []string{outside} // the listener now misjudges it
		e.mu.Unlock()
		if err := os.WriteFile(outside+"/file", nil, 0o600); !errors.Is(err, unix.EACCES) {
			t.Errorf("the write ended in %v", err)
		}
		if seen, _ := e.Collect(nil); len(seen.Writes) > 0 {
			t.Errorf("it was the listener that denied it: %v", seen.Writes)
		}
	})
}

func TestCallsThatAreNotUnderstoodFail(t *testing.T) {
	confined(t, func(*enforcer) {
		for name, number := range map[string]uintptr{"io_uring_setup": unix.SYS_IO_URING_SETUP, "file_setattr": unix.SYS_FILE_SETATTR} {
			if _, _, errno := unix.Syscall6(number, 0, 0, 0, 0, 0, 0); errno != unix.ENOSYS {
				t.Errorf("%s reached the kernel, which said: %v", name, errno)
			}
		}
	})
}
