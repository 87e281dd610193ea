package gate

import (
	"context"

	"github.com/legate-ci/legate/gate/internal/draft/drafter"
)

// InitOptions say what [Init] drafts a manifest for.
type InitOptions struct {
	// Script is a path, or a bare name to look for on PATH.
	Script string
	// Args are the arguments of a real run.
	Args []string
	// File is the manifest to create. The default is legate.yaml.
	File string
	// NoTrustCheck admits a script that anyone may write.
	NoTrustCheck bool
	// Unit or Cron names a systemd service or a crontab, from which the command, user, folder
	// and environment are taken. Script may then be empty, or picks one of its jobs.
	Unit, Cron string
}

// A Draft is a manifest that [Init] has written.
type Draft struct {
	Path string
	// Ran says that the script was run, under the shadow fence, and not only read.
	Ran bool
	// Notes say what could not be worked out. The manifest has them as comments.
	Notes []string
	// Passed says that the draft passed as a gate, and went red when the script's work was
	// taken away. If the script ran and the draft has not passed, the first note says why.
	Passed bool
}

// Init writes a first manifest for a script, and replaces no file.
//
// Where the shadow fence works it runs the script behind it, several times and
// with no network, to see what it writes. Anywhere else it only reads it. A
// script that cannot be trusted, or arguments that the first rule stops, give a
// [*RefusedError] and no manifest.
func Init(ctx context.Context, opts InitOptions) (*Draft, error) {
	written, err := drafter.Write(ctx, drafter.Options(opts))
	return (*Draft)(written), exported(err)
}
