package proc

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

// SurviveSignals keeps the signals that ask a process to end from ending this
// one. Handlers, unlike ignored signals, are not passed on to children.
func SurviveSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
}

// WithholdDescriptors keeps every open descriptor from this process's children,
// those that it inherited too: a child could reopen one for writing, past any fence.
func WithholdDescriptors() error {
	entries, err := os.ReadDir(ownDescriptors)
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
