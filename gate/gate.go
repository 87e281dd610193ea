// Package gate takes a subject from admission to a verdict.
//
// [Load] reads a manifest and [Gate.Run] runs it. A run always ends in a
// [reports.Report], whatever goes wrong: look at its Verdict.
//
// No leg changes a protected path unnoticed, and under a kernel fence none
// changes its bytes at all. A leg can still read whatever its user can, and
// have a daemon or another host act for it where the fence lets it reach one.
package gate

import (
	"context"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
)

// A Gate is a manifest that has been read and checked. It does not change, and
// may be run any number of times.
type Gate struct{ loaded *config.Gate }

// Load reads the manifest at path. Given a folder, or "" for the working
// directory, it looks for legate.yaml, legate.yml or legate.json. The error
// lists all that is wrong with the manifest, by line and column.
func Load(path string) (*Gate, error) {
	loaded, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	return &Gate{loaded}, nil
}

// Run runs the gate. Cancelling ctx ends the running leg; the watch, any
// restore and the report still follow.
func (g *Gate) Run(ctx context.Context, opts Options) *reports.Report {
	return engine.Run(ctx, g.loaded, opts.internal())
}

// Abort reports a run that could not begin, for a cause such as the error of
// [Load], so that no earlier run's report is left standing in opts.ReportDir.
func Abort(path string, opts Options, cause error) *reports.Report {
	loaded, err := config.Load(path)
	if err != nil {
		loaded = config.Unreadable(path)
	}
	return engine.Abort(loaded, opts.internal(), cause)
}

// Mask hides the manifest's secrets in text. All that a Gate returns is masked already.
func (g *Gate) Mask(text string) string { return g.loaded.Mask(text) }

// Schema returns the manifest's JSON Schema.
func Schema() []byte { return manifest.Schema() }
