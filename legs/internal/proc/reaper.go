package proc

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

// SurviveSignals keeps the signals that ask a process to end from ending this
// one. It ignores none of them, since its children would then do so too.
func SurviveSignals() {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !leaveToKernel(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}

// WithholdDescriptors keeps every open descriptor from this process's children,
// those that it inherited too: a child could reopen one for writing, past any fence.
func WithholdDescriptors() error {
	if closeAllOnExec() {
		return nil
	}
	entries, err := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
