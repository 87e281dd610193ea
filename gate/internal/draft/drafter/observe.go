package drafter

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

const (
	// runTimeout is how long one run of the script may take.
	runTimeout = 30 * time.Second
	// maxSample bounds what is kept of a stream or a file, to compare two runs by.
	maxSample = 1 << 20
)

// An observation is what one run of the script, as it lies, did behind the shadow fence.
type observation struct {
	legs.Result
	ended    time.Time
	side     compare.Side
	writes   []draft.Write
	requests []web.Request
	// transient says that it opened files for writing, or made and removed them, and left no change.
	transient bool
	samples   map[string]string // of the first few files that it wrote
}

func (s *observation) succeeded() bool { return s.Exit == 0 && !s.TimedOut }

func (s *observation) called() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Calls)), func(stub string) bool { return len(s.Calls[stub]) == 0 })
}

// awaitNextSecond lets a later run see another time than this one did.
func (s *observation) awaitNextSecond() {
	time.Sleep(time.Until(s.ended.Truncate(time.Second).Add(time.Second)))
}

// loadText returns the gate of a manifest that lies in the scratch folder, as if it lay in the project.
func (d *drafter) loadText(text []byte) (*config.Gate, error) {
	path := d.scratch.Dir() + "/draft.yaml"
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	m, err := manifest.Load(path, func(name string) (string, bool) {
		if slices.Contains(d.Secrets, name) && d.Getenv(name) != "" {
			return d.Getenv(name), true
		}
		return os.LookupEnv(name)
	})
	if err != nil {
		return nil, err
	}
	m.Dir = d.Dir
	for i := range m.Legs {
		m.Legs[i].Timeout = runTimeout
	}
	g, err := config.New(m)
	if err == nil {
		for _, name := range d.Secrets { // a unit or a crontab may hold what the caller's environment does not
			if value := d.Getenv(name); value != os.Getenv(name) {
				g.Inherited = append(g.Inherited, name+"="+value)
			}
		}
	}
	return g, err
}

// options are those of a run that happens under shadow or not at all, and writes no report.
func (d *drafter) options() config.Options {
	return config.Options{Fence: string(legs.Shadow), NoTrustCheck: d.opts.NoTrustCheck, StateDir: d.scratch.Room("state")}
}

// survey runs the unchanged script once for each of runs, in one fresh sandbox; nil is a real run.
// With shiftPIDs it gets other process ids, so that a name built from one shows. If it could not be run, why says so.
func (d *drafter) survey(ctx context.Context, shiftPIDs bool, runs ...*draft.DryRun) (seen []*observation, why string, err error) {
	standIn := d.scratch.Dir() + "/stand-in"
	if err := os.WriteFile(standIn, nil, 0o700); err != nil {
		return nil, "", err
	}
	g, err := d.loadText(d.SurveyText(standIn, shiftPIDs, runs...))
	if err != nil {
		return nil, err.Error(), nil
	}
	g.Inherited = append(g.Inherited, "PYTHONDONTWRITEBYTECODE=1")
	opts := d.options()
	var requests []web.Request
	opts.ListRequests = func(_ string, made []web.Request) { requests = made }
	opts.Observe = func(p config.Process) {
		if !strings.HasPrefix(p.Leg, draft.RealLeg) {
			return
		}
		s := observe(p)
		if s.requests, seen = requests, append(seen, s); len(seen) < len(runs) {
			s.awaitNextSecond()
		}
	}
	report := engine.Run(ctx, g, opts)
	if len(seen) < len(runs) {
		return nil, firstProblem(report), context.Cause(ctx)
	}
	return seen, "", context.Cause(ctx)
}

func firstProblem(report *reports.Report) (why string) {
	for _, refusal := range report.Refusals {
		why = cmp.Or(why, refusal.Message)
	}
	for _, leg := range report.Legs {
		why = cmp.Or(why, leg.Error)
	}
	for _, failed := range report.Errors {
		why = cmp.Or(why, failed.Message)
	}
	return why
}

func observe(p config.Process) *observation {
	const mostSamples = 8
	s := &observation{Result: p.Result, ended: time.Now(), samples: map[string]string{}, side: compare.Side{
		Exit: p.Exit, Stdout: strings.NewReader(sample(p.Stdout)), Stderr: strings.NewReader(sample(p.Stderr)), Normaliser: p.Normaliser,
	}}
	for _, w := range p.Writes {
		if w.Blocked || w.Change == legs.Touched {
			s.transient = true
			continue
		}
		write := draft.Write{Path: w.Path, Folder: w.Dir, Change: reports.ChangeKind(w.Change)}
		if info, err := fs.Lstat(p.Files, w.Path[1:]); err == nil && info.Mode().IsRegular() {
			content, done := effects.Open(p.Files, w.Path)
			write.Filled = info.Size() > 0
			write.Grew = write.Filled && (write.Change == reports.ChangeCreated || extends(content, w.Path))
			if write.Filled && len(s.samples) < mostSamples {
				s.samples[w.Path] = sample(content)
			}
			done()
		}
		s.writes = append(s.writes, write)
	}
	return s
}

// sample returns the start of a stream or a file. A short one only means fewer scrub rules.
func sample(content output.Content) string {
	if output.Size(content) == 0 {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(output.Open(content), maxSample))
	return string(text)
}

// extends reports whether content is longer than the host's file at path, and starts as that does.
func extends(content output.Content, path string) bool {
	const compared = 4096
	old, done := effects.Open(os.DirFS("/"), path)
	defer done()
	if output.Size(content) <= output.Size(old) {
		return false
	} else if output.Size(old) == 0 {
		return true
	}
	was, now := make([]byte, min(output.Size(old), compared)), make([]byte, min(output.Size(old), compared))
	_, _ = old.ReadAt(was, 0) // what cannot be read then differs
	_, _ = content.ReadAt(now, 0)
	return bytes.Equal(was, now)
}
