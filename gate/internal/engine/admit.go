package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/provenance"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/reports"
)

// admit finds all that can refuse a run before a leg is looked at.
func admit(ctx context.Context, r *run) error {
	r.Warn(r.Manifest.Warnings...)
	if r.Approved != "" {
		approved, err := capture.ParseFingerprint(r.Approved)
		if err != nil {
			return fmt.Errorf("--approved: %w", err)
		}
		r.Approved = approved
	}
	overlaps, overlapErr := preflight.Overlaps(r.Gate, r.opts, r.scratch.Dir())
	pending, pendingErr := preflight.Pending(ctx, r.Gate, r.opts)
	r.Refuse(slices.Concat(overlaps, pending)...)
	err := errors.Join(overlapErr, pendingErr, r.EnvError)
	if err != nil || r.Refused() {
		return err
	}

	sandbox := workspace.SandboxDir(r.scratch, workspace.Shared)
	if err := takeCandidate(r); err != nil {
		return err
	}
	if err := r.Candidate.Prepare(ctx, r.Gate, sandbox); err != nil {
		return err
	}
	r.asking = provenance.Ask(ctx, r.Environment, r.Candidate.Program.Interpreter(), r.Candidate.Exec(r.Gate, sandbox))
	if r.opts.Against != "" {
		if r.Deployed, err = subject.TakeDeployed(r.Gate, r.opts, r.Candidate); err != nil {
			return err
		}
		if err := r.Deployed.Prepare(ctx, r.Gate, sandbox); err != nil {
			return err
		}
	}

	r.Inputs, err = provenance.Inputs(r.Gate, r.Candidate.Data)
	targets, targetErr := preflight.Targets(r.Gate, r.opts.Target, r.Candidate.Files)
	r.Refuse(targets...)
	return errors.Join(err, targetErr)
}

// takeCandidate captures the subject, if it can be trusted and is the approved one.
func takeCandidate(r *run) error {
	s, err := subject.Take(r.Gate, r.opts, r.opts.Subject, true)
	switch {
	case slices.ContainsFunc(problem.Refusals(err), func(r reports.Refusal) bool { return r.Reason == reports.ReasonUntrusted }):
		r.Trust = reports.TrustFailed
	case r.opts.NoTrustCheck:
		r.Trust = reports.TrustSkipped
	default:
		r.Trust = reports.TrustPassed
	}
	r.Candidate = s
	if err != nil {
		return err
	}
	for _, path := range s.Skipped {
		if r.IsState(path) && !r.IsProtected(path) {
			r.Warnf("%s is state, so it is not fingerprinted or deployed; keep it out of include", r.Shown(path))
		} else {
			r.Warnf("%s is protected, so it is not copied, fingerprinted or deployed", r.Shown(path))
		}
	}
	for _, pattern := range s.Unmatched {
		r.Warnf("the subject's pattern %s matches no file", pattern)
	}
	if r.Approved != "" && r.Approved != s.Fingerprint() {
		return problem.Refused{{
			Reason: reports.ReasonDigestMismatch, Path: s.Path(),
			Message: fmt.Sprintf("the subject is %s, and what was approved is %s", s.Fingerprint(), r.Approved),
			Hint:    "review the subject as it is now, and approve what `legate fingerprint` prints",
		}}
	}
	return nil
}

// refuseChangedSubjects refuses the run, once for each subject, if an original is
// no longer what was captured. leg names the leg that has just ended, if any.
func (r *run) refuseChangedSubjects(leg string) (changed bool) {
	for _, s := range []*subject.Subject{r.Candidate, r.Deployed} {
		if s == nil {
			continue
		}
		changes := s.Changed()
		if len(changes) == 0 {
			continue
		}
		r.mu.Lock()
		if !r.changed[s] {
			for _, c := range changes {
				r.Refuse(judge.OriginalChanged(leg, c.Path, r.Shown(c.Path), string(c.How)))
			}
		}
		changed, r.changed[s] = true, true
		r.mu.Unlock()
	}
	return changed
}
