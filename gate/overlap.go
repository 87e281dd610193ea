package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// refuseOverlap refuses the run, and says so, if legate or a leg would really
// write a protected path by writing in path.
func (r *run) refuseOverlap(what, path, hint string) bool {
	if r.protected == nil {
		return false
	}
	protected, overlaps := r.protected.Overlaps(absolute(path))
	if overlaps {
		r.refuse(reports.Refusal{
			Reason: reports.ReasonOverlap, Path: protected, Hint: hint,
			Message: fmt.Sprintf("%s, %s, overlaps the protected path %s", what, path, protected),
		})
	}
	return overlaps
}

func (r *run) refuseReportOverlap() bool {
	return r.opts.ReportDir != "" && r.refuseOverlap("the report folder", r.opts.ReportDir, "choose another with --report-dir")
}

// refuseOverlaps checks every other place that the run may really write.
func (r *run) refuseOverlaps() error {
	if state, err := r.opts.stateDir(); err == nil { // a run that needs one and has none says so later
		r.refuseOverlap("the state folder", state, "set XDG_STATE_HOME to another folder")
	}
	r.refuseOverlap("the sandbox", r.scratch.Dir(), "set TMPDIR to another folder")
	if r.target != "" {
		r.refuseOverlap("the deploy target", r.target, "deploy to a folder that holds no live state")
	}
	if r.opts.Update {
		for _, golden := range r.manifest.Goldens() {
			r.refuseOverlap("the golden file", golden, "keep golden files apart from live state")
		}
	}
	var errs []error
	for _, path := range r.manifest.Writable {
		if !r.refuseOverlap("the writable path", path, "narrow `writable` to what legs must really write") {
			errs = append(errs, r.refuseAliases(watch.Resolve(path)))
		}
	}
	return errors.Join(errs...)
}

// refuseAliases looks in a writable folder for another name of something
// protected: a hard link or a bind mount, which a write would go through.
func (r *run) refuseAliases(writable string) error {
	return filepath.WalkDir(writable, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return problemf("make it readable, or narrow `writable`", "cannot look for links to live files in a writable folder: %v", err)
		case !entry.IsDir() && !entry.Type().IsRegular():
			return nil
		}
		if r.refuseOverlap("another name of live state in a writable folder", path, "remove it, or replace it with a copy") && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// refuseTargets checks each file that a deployment would replace.
func (r *run) refuseTargets() error {
	if r.target == "" {
		return nil
	}
	targets, err := deploy.Targets(r.target, r.candidate.Files)
	for _, path := range targets {
		r.refuseOverlap("the deployed file", path, "deploy to a folder that holds no live state")
	}
	return err
}
