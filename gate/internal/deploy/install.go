// Package deploy installs captured files in a folder, wholly or not at all, and
// takes them out again.
//
// [Install] replaces each file atomically, the subject last, and undoes its work
// if it fails or is cancelled. Before it changes anything it writes a record and
// backups to the state folder, so that after a kill or a crash [Pending] finds
// the deployment and [Recover] rolls it back. The record of one that completes
// joins the target's history, which [Inspect] reads and [Rollback] walks back.
//
// The set of files does not change atomically: a program that starts during a
// deployment can see new includes beside the old subject. Replaced files lose
// their hard links, ACLs and extended attributes, also when rolled back.
package deploy

import (
	"context"
	"errors"

	"github.com/legate-ci/legate/gate/internal/capture"
)

// A Request is what to install, and where.
type Request struct {
	StateDir    string
	Target      string // created if need be
	Files       []capture.File
	Main        string // the name of the subject among Files
	Fingerprint string

	Warnings []string // those that the caller has found; the result's list starts with them
	Strict   bool     // install nothing if there is a warning
}

// A Result says what a deployment did. Names are relative to Target.
type Result struct {
	Target    string   // absolute, with links resolved
	Installed []string // in the order in which they were put in place
	Unchanged []string // already had these bytes and this mode, and were not touched
	Warnings  []string
	Withheld  bool // Strict stopped it before anything changed
}

// Install puts the files in the target, and leaves other files there alone. It
// waits for its turn behind other deployments, and returns a [*PendingError] if
// a killed one left the same folder half done. Once it has begun, every failure
// is an [*Error].
func Install(ctx context.Context, req Request) (*Result, error) {
	return new(deployment).install(ctx, req)
}

func (d *deployment) install(ctx context.Context, req Request) (result *Result, err error) {
	if req.Files, err = subjectLast(req.Files, req.Main); err != nil {
		return nil, err
	}
	defer d.close()
	if err := d.begin(ctx, req.StateDir, req.Target); err != nil {
		return nil, err
	}
	result = &Result{Target: d.target.path, Warnings: req.Warnings}
	if req.Strict && len(req.Warnings) > 0 && len(d.missing) > 0 {
		return result.withheld(), nil // there is nothing to review, and no folder may be made
	}
	d.record.Subject, d.record.Fingerprint = rawPath(req.Main), req.Fingerprint
	plan := func() error {
		if err := d.plan(req.Files, result); err != nil {
			return err
		}
		d.record.inherit(d.baseline())
		return d.review(req, result)
	}
	commit := func() error {
		if d.history.repeats(d.record) {
			return d.record.discard()
		}
		return d.history.add(d.record)
	}
	switch failure := d.apply(ctx, plan, commit); {
	case failure == nil:
		return result, nil
	case errors.Is(failure, errWithheld) && failure.Rollback == nil:
		return result.withheld(), nil
	default:
		return nil, failure
	}
}

func (r *Result) withheld() *Result {
	return &Result{Target: r.Target, Warnings: r.Warnings, Withheld: true}
}
