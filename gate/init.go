package gate

import (
	"context"
	"errors"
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
}

// A Draft is a manifest that [Init] has written.
type Draft struct {
	Path string
	// Ran says that the script was run, under the shadow fence, and not only read.
	Ran bool
	// Notes say what could not be worked out. The manifest has them as comments.
	Notes []string
}

// Init writes a first manifest for a script.
func Init(ctx context.Context, opts InitOptions) (*Draft, error) {
	return nil, errors.ErrUnsupported
}
