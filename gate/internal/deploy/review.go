package deploy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// errWithheld ends a strict deployment that has a warning.
var errWithheld = errors.New("there is a warning")

// review warns of what the planned deployment finds wrong in the target. Unless
// that stops it, it then keeps a copy of each drifted file that is to be replaced.
// It runs with the target locked, so it judges the very bytes that are replaced.
func (d *deployment) review(req Request, result *Result) error {
	drifted := d.overwrittenDrift()
	result.Warnings = append(result.Warnings, d.lostRunBit(req)...)
	for _, name := range d.otherDrift() {
		result.Warnings = append(result.Warnings, d.describeDrift(name, d.target.look(string(name))))
	}
	for _, i := range drifted {
		e := d.record.Files[i]
		warning := d.describeDrift(e.Name, e.Before)
		if req.Strict {
			warning += "; bring that change into the repository, or give --strict=false, which keeps a copy and replaces it"
		} else if e.Before.Type != typeAbsent {
			if err := d.record.keepBackup(i); err != nil {
				return fmt.Errorf("keep a copy of %s: %w", e.Name, err)
			}
			warning += "; it was replaced, and is kept in " + d.record.kept
		}
		result.Warnings = append(result.Warnings, warning)
	}
	if req.Strict && len(result.Warnings) > 0 {
		return errWithheld
	}
	return nil
}

func (d *deployment) describeDrift(name rawPath, found state) string {
	if found.Type == typeAbsent {
		return d.target.abs(name) + " was removed after the last deployment put it there"
	}
	return d.target.abs(name) + " is not what the last deployment put there"
}

// baseline is the record that drift is measured from. There is none for a
// target that has no history, or that had to be created.
func (d *deployment) baseline() *record {
	if len(d.missing) > 0 {
		return nil
	}
	return d.history.newest()
}

// inherit adds what last holds and r does not, so that a change to one script's
// files is noticed even after another script has been deployed to the same folder.
func (r *record) inherit(last *record) {
	if last == nil {
		return
	}
	own := r.ownNames()
	for _, f := range last.Holds {
		if !own[f.Name] {
			r.Holds = append(r.Holds, holding{Name: f.Name, State: f.State, Earlier: true})
		}
	}
}

func (r *record) holdings() map[rawPath]state {
	held := map[rawPath]state{}
	for _, f := range r.Holds {
		held[f.Name] = f.State
	}
	return held
}

func (r *record) ownNames() map[rawPath]bool {
	own := map[rawPath]bool{}
	for _, f := range r.Holds {
		own[f.Name] = !f.Earlier
	}
	return own
}

// overwrittenDrift lists, by index, the files to be replaced that are someone
// else's work. One that is already as it would be installed is not among them:
// its change has reached the repository.
func (d *deployment) overwrittenDrift() (drifted []int) {
	last := d.baseline()
	if last == nil {
		return nil
	}
	held, own := last.holdings(), last.ownNames()
	for i, e := range d.record.Files {
		if !e.Before.same(held[e.Name]) && (e.Before.Type != typeAbsent || own[e.Name]) {
			drifted = append(drifted, i)
		}
	}
	return drifted
}

// otherDrift lists the last deployment's files that have changed, and that this one leaves alone.
func (d *deployment) otherDrift() (drifted []rawPath) {
	last := d.baseline()
	if last == nil {
		return nil
	}
	own := d.record.ownNames()
	for _, f := range last.Holds {
		if !f.Earlier && !own[f.Name] && !d.target.look(string(f.Name)).same(f.State) {
			drifted = append(drifted, f.Name)
		}
	}
	return drifted
}

// lostRunBit follows a link in the subject's place, as whatever starts the subject does.
func (d *deployment) lostRunBit(req Request) []string {
	const run = 0o111
	subject, path := req.Files[len(req.Files)-1], filepath.Join(d.target.path, req.Main)
	if info, err := os.Stat(path); err != nil || info.Mode()&run == 0 || subject.Mode&run != 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s is executable, and the new %s is not; if it is started by its name, `chmod +x` the subject", path, req.Main)}
}
