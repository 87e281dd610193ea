package gate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/paths"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/watch"
)

// A subject is a captured script, and what the run has learned of it.
type subject struct {
	*capture.Capture
	lent    []capture.File // data files that are not its own
	aliases []alias
	program *rewrite.Program

	// Guarded by the run's mutex.
	evidence []rewrite.Evidence
	touched  map[string]bool // constants whose destination a leg changed
	changed  bool            // subject_changed has been said
}

// An alias is a script that legs name, and that this subject stands in for.
type alias struct{ path, root string }

// path is where the original is.
func (s *subject) path() string { return filepath.Join(s.Root, s.Main) }

// take captures the manifest's subject, or the one at path in its place.
// A folder stands for the root of such a subject.
func (g *Gate) take(path string, opts Options, withData bool) (*subject, error) {
	declared := g.manifest.Subject
	request := capture.Request{
		Subject: declared.Path, Root: declared.Root, ManifestDir: g.manifest.Dir, Include: declared.Include, SkipTrust: opts.NoTrustCheck,
		Protected: g.isProtected,
	}
	if withData {
		request.Data = declared.Data
	}
	// Reports are no part of a subject, wherever this run's own go.
	for _, dir := range []string{opts.ReportDir, "legate-report", g.manifest.Dir + "/legate-report"} {
		if dir = absolute(dir); dir != "" && !paths.Within(declared.Path, dir) {
			request.Exclude = append(request.Exclude, dir)
		}
	}
	s := &subject{touched: map[string]bool{}}
	if path != "" {
		name, err := filepath.Rel(declared.Root, declared.Path)
		if err != nil {
			return nil, err
		}
		request.Subject = absolute(path)
		if info, err := os.Stat(request.Subject); err == nil && info.IsDir() {
			request.Subject = filepath.Join(request.Subject, name)
		}
		request.Root = request.Subject
		for range strings.SplitSeq(name, "/") {
			request.Root = filepath.Dir(request.Root)
		}
		s.aliases = []alias{{filepath.Clean(declared.Path), watch.Resolve(declared.Root)}}
	}
	var err error
	s.Capture, err = capture.Take(request)
	return s, err
}

func (s *subject) describe(path string) reports.Subject {
	described := reports.Subject{Path: path, Fingerprint: s.Fingerprint()}
	for _, e := range s.Entries() {
		described.Files = append(described.Files, reports.File{Path: e.Name, Size: e.Size, SHA256: e.SHA256, Executable: e.Executable})
	}
	return described
}

// judgeSubjects refuses the run if an original is no longer what was captured.
func (r *run) judgeSubjects(leg string) (changed bool) {
	for _, s := range []*subject{r.candidate, r.deployed} {
		if s == nil {
			continue
		}
		changes := s.Changed()
		r.mu.Lock()
		said := s.changed
		s.changed = said || len(changes) > 0
		r.mu.Unlock()
		changed = changed || len(changes) > 0
		for i := 0; i < len(changes) && !said; i++ {
			r.refuse(reports.Refusal{
				Reason: reports.ReasonSubjectChanged, Leg: leg, Path: changes[i].Path,
				Message: fmt.Sprintf("%s was %s during the run, so the result is not about what is on disk", r.shown(changes[i].Path), changes[i].How),
				Hint:    "run the gate again once nothing is changing the subject",
			})
		}
	}
	return changed
}

// judgeConstants holds what the candidate's constants evaluated to against the manifest.
func (r *run) judgeConstants() {
	s := r.candidate
	ran := len(r.report.Refusals) == 0 && len(r.opts.Only)+len(r.opts.Tags) == 0 && !r.opts.Failed
	for i, e := range s.evidence {
		declared := r.manifest.Rewrite[i]
		r.report.Reached = r.report.Reached || e.Evaluated
		r.report.Constants = append(r.report.Constants, reports.Constant{
			Name: e.Name, Live: declared.Live, Evaluated: e.Evaluated, Declared: e.Declared, Others: e.Others, Touched: s.touched[e.Name],
		})
		if e.Mismatch() {
			hint := "correct the subject or the manifest; if the path comes from a variable, give it to the legs with env or pass_env"
			if len(r.selected) < len(r.manifest.Legs) {
				hint += ". Only some legs ran: if they set another path on purpose, run one that takes the declared path with them"
			}
			r.refuse(reports.Refusal{
				Hint: hint, Reason: reports.ReasonConstantMismatch, Path: declared.Live, Line: declared.Line,
				Message: fmt.Sprintf("%s was %s, and never %s: in production the subject would use a path that this gate does not guard",
					e.Name, strings.Join(e.Others, " or "), declared.Live),
			})
		} else if ran && !s.touched[e.Name] {
			r.warn("%s", untouched(e.Name))
		}
	}
}

func untouched(constant string) string {
	return "the destination of " + constant + " is never touched by any leg, so its redirect is unproven"
}

// shown is a path as the manifest would spell it.
func (g *Gate) shown(path string) string { return relative(g.manifest.Dir, path) }

// fromHere is a path as the user would type it.
func fromHere(path string) string {
	here, _ := os.Getwd() // without one, the path stays absolute
	return relative(here, path)
}

func relative(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, dir+"/"); ok && dir != "" {
		return rest
	}
	return path
}

// absolute makes a path of the user's absolute, and leaves "" as it is.
func absolute(path string) string {
	if path == "" {
		return ""
	}
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}
