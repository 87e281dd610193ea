package gate

import (
	"context"
	"errors"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/provenance"
	"github.com/legate-ci/legate/gate/internal/record"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/reports"
)

// present captures the subject as it is now, without its data files.
func (g *Gate) present(opts Options) (*subject.Subject, error) {
	s, err := subject.Take(g.loaded, opts.internal(), opts.Subject, false)
	if refusals := problem.Refusals(err); refusals != nil {
		masked := &reports.Report{Refusals: refusals}
		masked.Redact(g.Mask)
		return nil, &RefusedError{masked.Refusals}
	} else if err != nil {
		return nil, errors.New(g.Mask(err.Error()))
	}
	return s, nil
}

// Fingerprint identifies the bytes of the subject and its includes. Of opts it
// reads Subject and NoTrustCheck. A refusal is a [*RefusedError].
func (g *Gate) Fingerprint(opts Options) (string, error) {
	s, err := g.present(opts)
	if err != nil {
		return "", err
	}
	return s.Fingerprint(), nil
}

// Verify lists all that keeps report from being a complete pass of this gate,
// for the subject's present bytes. Of opts it reads Subject, NoTrustCheck, and
// Fence as the weakest that will do. A refusal is a [*RefusedError].
func (g *Gate) Verify(report *reports.Report, opts Options) ([]reports.Mismatch, error) {
	if err := config.CheckFence(opts.Fence); err != nil {
		return nil, err
	}
	s, err := g.present(opts)
	if err != nil {
		return nil, err
	}
	results := record.Begin(g.loaded, opts.internal())
	results.Candidate = s
	if results.Inputs, err = provenance.Inputs(g.loaded, nil); err != nil {
		return nil, errors.New(g.Mask(err.Error()))
	}
	now := record.Report(g.loaded, opts.internal(), results) // masked, as the report was
	present := reports.Present{
		ManifestSHA256: now.Manifest.SHA256, Fingerprint: s.Fingerprint(), Files: now.Subject.Files, Inputs: now.Inputs,
		WeakestFence: reports.Fence(opts.Fence),
	}
	for _, leg := range now.Legs {
		present.Legs = append(present.Legs, leg.Name)
	}
	return reports.Verify(report, present), nil
}

// Reproduce runs again the legs that an earlier report ran; [reports.Compare]
// says what differs. Nothing else is taken from that report: neither its fence
// nor a check that it skipped, and never a path.
func (g *Gate) Reproduce(ctx context.Context, was *reports.Report, opts Options) *reports.Report {
	if len(opts.Only) > 0 || len(opts.Tags) > 0 || opts.Failed || opts.Shard != nil {
		return g.Run(ctx, opts) // the user's own selection
	}
	chosen := was.Selection
	opts.Only, opts.Tags, opts.Failed, opts.Shard = chosen.Only, chosen.Tags, chosen.Failed, chosen.Shard
	opts.FailFast = opts.FailFast || chosen.FailFast
	if opts.Repeat == 0 {
		opts.Repeat = max(chosen.Repeat, 0)
	}
	again := opts.internal()
	again.Earlier = chosen
	return engine.Run(ctx, g.loaded, again)
}
