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
	"os"
	"slices"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// A Gate is a manifest that has been read and checked. It does not change, and
// may be run any number of times.
type Gate struct {
	manifest  *manifest.Manifest
	protected *watch.Set
	masker    *output.Replacer
	inherited []string // what legs get of the environment, as it was at Load
}

// Load reads the manifest at path. Given a folder, or "" for the working
// directory, it looks for legate.yaml, legate.yml or legate.json. The error
// lists all that is wrong with the manifest, by line and column.
func Load(path string) (*Gate, error) {
	path, err := manifest.Find(path)
	if err != nil {
		return nil, err
	}
	m, err := manifest.Load(path, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	var paths []watch.Path
	for _, c := range m.Rewrite {
		paths = append(paths, watch.Path{Path: c.Live, Except: c.Except, Busy: c.Busy, StampsOnly: c.StampsOnly})
	}
	for _, p := range m.Protect {
		paths = append(paths, watch.Path{Path: p.Path, Glob: p.Glob, Except: p.Except, Busy: p.Busy, StampsOnly: p.StampsOnly})
	}
	protected, err := watch.NewSet(paths)
	if err != nil {
		return nil, err
	}
	var secrets []string
	for _, name := range m.Secrets {
		secrets = append(secrets, os.Getenv(name))
	}
	inherited := legs.Inherited(slices.Concat(m.PassEnv, m.Secrets))
	return &Gate{manifest: m, protected: protected, masker: output.NewMasker(secrets...), inherited: inherited}, nil
}

// Mask hides the manifest's secrets in text. All that a Gate returns is masked already.
func (g *Gate) Mask(text string) string { return g.masker.String(text) }

func (g *Gate) isProtected(abs string) bool {
	_, covered := g.protected.Covers(abs)
	return covered
}

// Schema returns the manifest's JSON Schema.
func Schema() []byte { return manifest.Schema() }

// Options adjust one run. The zero value runs the whole gate and writes no
// report. Relative paths start at the working directory.
type Options struct {
	// Subject is gated in place of the manifest's, whose root moves with it.
	Subject string
	// Fence overrides the manifest's: auto, shadow, landlock or none.
	Fence string
	// ReportDir receives report.yaml, report.txt and junit.xml.
	ReportDir string
	// StateDir holds backups and recovery records. The default is $XDG_STATE_HOME/legate.
	StateDir string
	// Approved is the fingerprint that the subject must have.
	Approved string
	// NoTrustCheck admits a subject that anyone may write.
	NoTrustCheck bool
	// AllowUnchecked runs without the expectations that the fence cannot check.
	AllowUnchecked bool

	// Only selects the legs whose names match any of these globs, and Tags
	// those with any of these tags. A leg must pass every kind of selection given.
	Only, Tags []string
	// Failed selects the legs that did not pass in the report in ReportDir.
	Failed bool
	// Shard selects one part of the gate.
	Shard *reports.Shard

	// FailFast stops at the first leg that does not pass.
	FailFast bool
	// Repeat runs the legs this many times, each time in fresh sandboxes.
	Repeat int
	// Jobs is how many isolated legs may run at once. The default is the number of cores.
	Jobs int
	// Against is a deployed subject to run the same legs on, and compare with.
	Against string
	// Update rewrites golden files.
	Update bool
	// Keep leaves the sandboxes on disk.
	Keep bool

	// Version is recorded in the report as legate's own.
	Version string
	// Progress is told what the run is doing. Calls never overlap.
	Progress func(Event)
	// ShowDiff is given, under the shadow fence, what each leg would have
	// written. That may be live data, so no report holds it.
	ShowDiff func(leg, diff string)
}

// An Event is a step of a run.
type Event struct {
	// Leg is the leg that starts or ends. It is empty for a notice.
	Leg string
	// Status is set once the leg has ended.
	Status reports.Status
	// Done of Total runs of legs have ended.
	Done, Total int
	// Notice is something that the user should know now, such as a wait.
	Notice string
}

// Interrupted is the cause with which to cancel a run's context for a signal.
// Its value is the signal's name, "SIGINT" or "SIGTERM".
type Interrupted string

func (i Interrupted) Error() string { return "interrupted by " + string(i) }
