package gate

import (
	"cmp"
	"context"
	"io"

	"github.com/legate-ci/legate/gate/internal/try"
	"github.com/legate-ci/legate/reports"
)

// TryOptions say what [Try] runs.
type TryOptions struct {
	// Argv is the command.
	Argv []string
	// Stubs name commands that are recorded and not run.
	Stubs []string
	// Network gives the command the host's network.
	Network bool
	// Stdin is its input. Stdout and Stderr get its output as it is; nil discards it.
	Stdin          string
	Stdout, Stderr io.Writer
	// Notice, if set, is told where the fence falls short on this host.
	Notice func(string)
	// ShowDiff, if set, is given each changed file's diff, each stub's arguments and each URL.
	ShowDiff func(string)
}

// Try runs a command under the shadow fence, with this process's environment, and keeps
// nothing of what it does. A manifest in the working directory lends its protected paths and
// refused flags.
//
// The leg has the command's effects, and has passed if it exited 0. It is nil if the command
// was never tried, and may come with an error. A refusal is a [*RefusedError].
func Try(ctx context.Context, opts TryOptions) (*reports.Leg, error) {
	opts.Stdout, opts.Stderr = cmp.Or(opts.Stdout, io.Discard), cmp.Or(opts.Stderr, io.Discard)
	if opts.Notice == nil {
		opts.Notice = func(string) {}
	}
	leg, err := try.Run(ctx, try.Options(opts))
	return leg, exported(err)
}
