package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/legate-ci/legate/gate"
)

// surviveClosedPipes turns SIGPIPE into a write error. The signal is caught
// and not ignored, because legs would inherit an ignored one.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// untilSignal returns a context that the first SIGINT, SIGTERM or SIGHUP
// cancels. Later ones are caught and dropped, so none cuts a restore short.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup asks for the run to go on
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		if <-signals == syscall.SIGINT {
			cancel(gate.Interrupted("SIGINT"))
		} else {
			cancel(gate.Interrupted("SIGTERM"))
		}
	}()
	return ctx
}
