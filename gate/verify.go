package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/legate-ci/legate/reports"
)

// A RefusedError says that a safety rule kept a subject from being read.
type RefusedError struct{ Refusals []reports.Refusal }

func (e *RefusedError) Error() string {
	var lines []string
	for _, r := range e.Refusals {
		lines = append(lines, string(r.Reason)+": "+r.Message)
		if r.Hint != "" {
			lines = append(lines, "  hint: "+r.Hint)
		}
	}
	return strings.Join(lines, "\n")
}

// present captures the subject as it is now, without its data files.
func (g *Gate) present(opts Options) (*subject, error) {
	s, err := g.take(opts.Subject, opts, false)
	if refusals := captureRefusals(err); refusals != nil {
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
	if !slices.Contains([]string{"", "shadow", "landlock", "none"}, opts.Fence) {
		return nil, problemf("use shadow, landlock or none", "there is no fence named %q", opts.Fence)
	}
	s, err := g.present(opts)
	if err != nil {
		return nil, err
	}
	now := g.blankReport(opts)
	now.Subject = s.describe("")
	if now.Inputs, err = g.inputs(nil); err != nil {
		return nil, errors.New(g.Mask(err.Error()))
	}
	now.Redact(g.Mask) // as the report was
	present := reports.Present{
		ManifestSHA256: g.manifest.SHA256, Fingerprint: s.Fingerprint(), Files: now.Subject.Files, Inputs: now.Inputs,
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
	r := g.newRun(opts)
	r.reproduces, r.report.Selection.Missing = was, chosen.Missing
	return r.execute(ctx)
}
