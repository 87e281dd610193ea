// Package batch runs the gates of several manifests in one call.
//
// [Find] turns paths and patterns into a [Batch], and [Batch.Run] runs it. The
// gates run one after another, each as it would alone: a leg is fenced off the
// paths that its own manifest protects, and not off those of the others.
package batch

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

// A Batch is the manifests of one call, each once, in the order that they were named.
type Batch []Member

// A Member is one manifest of a batch, or a place that should have had one.
type Member struct {
	place
	folder string // its name in the report folder
	// Outline is the report of a run that has not begun. It has the manifest's path and its protected paths.
	Outline *reports.Report
}

var errNotRun = errors.New("not run, since an earlier manifest did not pass and --fail-fast was given")

// Find reads the manifests that words name. It writes nothing. One that cannot
// be found or read is a member all the same, and its run has no verdict.
func Find(words []string) (b Batch) {
	var identities []string
	seen := map[string]bool{}
	for _, word := range words {
		for _, p := range expand(word) {
			if id := identity(p.path); !seen[id] {
				seen[id], identities = true, append(identities, id)
				b = append(b, Member{place: p, Outline: gate.Abort(manifestAt(p.path), gate.Options{}, errNotRun)})
			}
		}
	}
	for i, name := range folderNames(identities) {
		b[i].folder = name
	}
	return b
}

// Outlines lists each member's outline.
func (b Batch) Outlines() (all []*reports.Report) {
	for _, m := range b {
		all = append(all, m.Outline)
	}
	return all
}

// Load reads the member's manifest.
func (m Member) Load() (*gate.Gate, error) {
	if m.err != nil {
		return nil, m.err
	}
	return gate.Load(m.path)
}

// Options are the call's, with the member's own report folder.
func (m Member) Options(opts gate.Options) gate.Options {
	opts.ReportDir = filepath.Join(opts.ReportDir, m.folder)
	return opts
}

// Run runs every gate, and calls ended with the report of each that began. Once
// ctx is cancelled none begins, and each remaining member's report says why. The
// caller has made sure that opts.ReportDir overlaps no member's protected paths.
func (b Batch) Run(ctx context.Context, opts gate.Options, ended func(*reports.Report)) *reports.Batch {
	result := &reports.Batch{Dir: opts.ReportDir}
	for _, m := range b {
		result.Folders = append(result.Folders, m.folder)
	}
	folder, err := reports.Clear(opts.ReportDir)
	if err == nil {
		err = folder.Reserve(result)
	}
	if err != nil {
		result.Err = err
		return result
	}
	stopped := false
	for _, m := range b {
		begins := !stopped && ctx.Err() == nil
		report := m.run(ctx, m.Options(opts), stopped)
		result.Reports = append(result.Reports, report)
		if begins {
			ended(report)
		}
		stopped = stopped || opts.FailFast && ctx.Err() == nil && report.Verdict != reports.VerdictPass
	}
	result.Err = folder.WriteBatch(result)
	return result
}

func (m Member) run(ctx context.Context, opts gate.Options, stopped bool) *reports.Report {
	g, err := m.Load()
	if err == nil && stopped {
		err = errNotRun
	}
	if err != nil {
		return gate.Abort(manifestAt(m.path), opts, err)
	}
	return g.Run(ctx, opts)
}
