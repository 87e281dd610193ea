package gate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
)

// admit finds all that can refuse a run before a leg is looked at.
func (r *run) admit(ctx context.Context) (err error) {
	if r.opts.Approved != "" {
		if r.report.Approved, err = capture.ParseFingerprint(r.opts.Approved); err != nil {
			r.report.Approved = r.opts.Approved
			return fmt.Errorf("--approved: %w", err)
		}
	}
	if err := errors.Join(r.refuseOverlaps(), r.refusePending(ctx)); err != nil || r.refused() {
		return err
	}
	if r.candidate, err = r.admitCandidate(ctx); r.candidate == nil {
		return err
	}
	if r.opts.Against != "" {
		if r.deployed, err = r.admitDeployed(ctx); r.deployed == nil {
			return err
		}
	}
	r.report.Inputs, err = r.inputs(r.candidate.Data)
	return errors.Join(err, r.refuseTargets())
}

// admitCandidate returns nil if the subject is refused.
func (r *run) admitCandidate(ctx context.Context) (*subject, error) {
	s, err := r.take(r.opts.Subject, r.opts, true)
	var untrusted *capture.UntrustedError
	switch {
	case errors.As(err, &untrusted):
		r.report.Trust = reports.TrustFailed
	case r.opts.NoTrustCheck:
		r.report.Trust = reports.TrustSkipped
	default:
		r.report.Trust = reports.TrustPassed
	}
	if err != nil {
		return nil, r.refuseCapture(err)
	}
	r.report.Subject = s.describe(r.report.Subject.Path)
	for _, path := range s.Skipped {
		r.warn("%s is protected, so it is not copied, fingerprinted or deployed", r.shown(path))
	}
	for _, pattern := range s.Unmatched {
		r.warn("the subject's pattern %s matches no file", pattern)
	}
	if approved := r.report.Approved; approved != "" {
		if r.report.Digest = reports.DigestMatched; approved != s.Fingerprint() {
			r.report.Digest = reports.DigestMismatch
			r.refuse(reports.Refusal{
				Reason: reports.ReasonDigestMismatch, Path: s.path(),
				Message: fmt.Sprintf("the subject is %s, and what was approved is %s", s.Fingerprint(), approved),
				Hint:    "review the subject as it is now, and approve what `legate fingerprint` prints",
			})
			return nil, nil
		}
	}
	if ok, err := r.prepare(ctx, s); !ok {
		return nil, err
	}
	for _, site := range s.program.Sites() {
		r.report.Rewrites = append(r.report.Rewrites, reports.Rewrite(site))
	}
	r.provenance = r.startProvenance(ctx, s)
	return s, nil
}

// admitDeployed admits the other side of an A/B run. A deployment holds no data
// files, so where they are missing it is lent the candidate's.
func (r *run) admitDeployed(ctx context.Context) (*subject, error) {
	s, err := r.take(r.opts.Against, r.opts, true)
	if err != nil || len(s.Data) == 0 {
		if s, err = r.take(r.opts.Against, r.opts, false); err != nil {
			return nil, r.refuseCapture(err)
		}
		s.lent = slices.DeleteFunc(slices.Clone(r.candidate.Data), func(data capture.File) bool {
			return slices.ContainsFunc(s.Files, func(f capture.File) bool { return f.Name == data.Name })
		})
	}
	if r.opts.Subject != "" {
		s.aliases = append(s.aliases, alias{r.candidate.path(), r.candidate.Root})
	}
	described := s.describe(r.opts.Against)
	r.report.Against = &described
	if ok, err := r.prepare(ctx, s); !ok {
		return nil, err
	}
	return s, nil
}

// refuseCapture records a capture's refusals, and returns any other error.
func (r *run) refuseCapture(err error) error {
	refusals := captureRefusals(err)
	if refusals == nil {
		return err
	}
	r.report.Refusals = append(r.report.Refusals, refusals...)
	return nil
}

func captureRefusals(err error) (refusals []reports.Refusal) {
	var untrusted *capture.UntrustedError
	if errors.As(err, &untrusted) {
		for _, path := range untrusted.Paths {
			refusals = append(refusals, reports.Refusal{
				Reason: reports.ReasonUntrusted, Path: path,
				Message: "any user of this host may write " + path + ", and so choose what is gated",
				Hint:    "run " + untrusted.Chmod() + ", or pass --no-trust-check, which the report records",
			})
		}
	}
	var failed *capture.Error
	if errors.As(err, &failed) {
		for _, f := range failed.Failures {
			refusals = append(refusals, reports.Refusal{Reason: reports.ReasonCaptureFailed, Path: f.Path, Kind: string(f.Kind), Message: f.Message()})
		}
	}
	return refusals
}

// prepare works out the rewrite, and reports whether there is one.
func (r *run) prepare(ctx context.Context, s *subject) (ok bool, err error) {
	m := r.manifest
	source := rewrite.Subject{
		Root: s.Root, Main: s.Main, Files: sources(s.Files), Data: sources(slices.Concat(s.Data, s.lent)),
		Module: m.Subject.Module, Language: m.Subject.Language,
	}
	if len(m.Subject.Interpreter) > 0 {
		source.Interpreter = m.Subject.Interpreter[0]
	}
	if len(s.aliases) > 0 {
		source.Replaces = s.aliases[0].path
	}
	for _, a := range s.aliases {
		if a.root != s.Root {
			source.Aliases = append(source.Aliases, a.root)
		}
	}
	var constants []rewrite.Constant
	for _, c := range m.Rewrite {
		constant := rewrite.Constant{Name: c.Name, Live: c.Live, Seed: c.SeedPath, Except: c.Except}
		if c.SeedLive {
			constant.Seed = rewrite.SeedLive
		}
		constants = append(constants, constant)
	}
	s.program, err = rewrite.Prepare(ctx, source, constants, r.sandboxDir(sharedRoom), r.helper(s))

	var problems rewrite.Problems
	if !errors.As(err, &problems) {
		return err == nil, err
	}
	for _, p := range problems {
		file := filepath.Join(s.Root, p.File)
		r.refuse(reports.Refusal{Reason: reports.Reason(p.Reason), Path: file, File: fromHere(file), Line: p.Line, Message: p.Message})
	}
	return false, nil
}

func sources(files []capture.File) []rewrite.File {
	out := make([]rewrite.File, len(files))
	for i, f := range files {
		out[i] = rewrite.File{Name: f.Name, Data: f.Bytes(), Mode: f.Mode}
	}
	return out
}

// helper returns the way to run a parser or git for a subject. It finds the
// interpreter that legs would.
func (r *run) helper(s *subject) rewrite.Exec {
	rules := legs.Rules{Protected: r.protected, Dir: r.manifest.Dir, Subject: legs.Subject{Original: s.path()}}
	env := r.commonEnv(s, r.sandboxDir(sharedRoom))
	return func(ctx context.Context, argv []string, stdin []byte) ([]byte, []byte, int, error) {
		return rules.Ask(ctx, argv, env, stdin)
	}
}

// commonEnv is what legs inherit, with the manifest's say in which programs they find.
func (r *run) commonEnv(s *subject, sandbox string) []string {
	env := slices.Clone(r.inherited)
	for _, v := range (manifest.Leg{}).Expand(r.manifest.Vars(s.path(), sandbox, nil)).Env {
		if v.Name == "PATH" || strings.HasSuffix(v.Name, "_VERSION") {
			env = append(env, v.Name+"="+v.Value)
		}
	}
	return env
}
