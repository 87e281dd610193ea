package drafter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
)

const (
	// runTimeout is how long one run of the script may take.
	runTimeout = 30 * time.Second
	// shortRun is a run short enough to repeat for the sake of a better draft.
	shortRun = 10 * time.Second
	// maxSample bounds what is kept of a stream or a file, to compare two runs by.
	maxSample = 1 << 20
)

// An observation is what one run of the script, as it lies, did behind the shadow fence.
type observation struct {
	legs.Result
	side   compare.Side
	writes []draft.Write
	// fleeting says that it made files outside the sandbox and removed them again.
	fleeting bool
	samples  map[string]string // of the first few files that it wrote
}

func (s *observation) succeeded() bool { return s.Exit == 0 && !s.TimedOut }

// observe runs the unchanged script under shadow, which shows its writes at
// their true paths. Without that fence its error is a [*legs.FenceError].
func (d *drafter) observe(ctx context.Context, dry *draft.DryRun) (*observation, error) {
	runner, sandbox, err := d.openSandbox()
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	return d.observeIn(ctx, runner, sandbox, dry)
}

// openSandbox raises a fresh shadow fence.
func (d *drafter) openSandbox() (runner *legs.Runner, sandbox string, err error) {
	rules, err := d.rules()
	if err != nil {
		return nil, "", err
	}
	d.sandboxes++
	name := fmt.Sprint("run-", d.sandboxes)
	sandbox = d.scratch.Room(name) + "/sandbox"
	rules.Sandbox, rules.TempDir, rules.CacheDir = sandbox, sandbox+"/tmp", sandbox+"/cache"
	rules.Inherited = legs.Inherited(slices.Concat(d.PassEnv, d.Secrets))
	config := legs.Config{Rules: rules, Fence: legs.Shadow, Scratch: d.scratch, Room: name}
	for _, variable := range d.PassEnv {
		if path := os.Getenv(variable); filepath.IsAbs(path) {
			config.Anchors = append(config.Anchors, path)
		}
	}
	for _, stub := range d.Stubs {
		config.Stubs = append(config.Stubs, legs.Stub{Name: stub})
	}
	if runner, err = legs.Open(config); err != nil {
		return nil, "", err
	}
	if err := errors.Join(os.MkdirAll(config.TempDir, 0o700), os.Mkdir(config.CacheDir, 0o700)); err != nil {
		return nil, "", errors.Join(err, runner.Close())
	}
	return runner, sandbox, nil
}

func (d *drafter) observeIn(ctx context.Context, runner *legs.Runner, sandbox string, dry *draft.DryRun) (*observation, error) {
	var stdout, stderr sample
	leg := legs.Leg{Argv: d.Argv(dry), Env: []string{"PYTHONDONTWRITEBYTECODE=1"}, Timeout: runTimeout}
	result, err := runner.Run(ctx, leg, &stdout, &stderr)
	if err != nil {
		return nil, fmt.Errorf("trying %s: %s", d.opts.Script, d.masker.String(err.Error()))
	}
	s := &observation{Result: result, samples: map[string]string{}, side: compare.Side{
		Exit: result.Exit, Stdout: strings.NewReader(string(stdout)), Stderr: strings.NewReader(string(stderr)),
		Normaliser: output.NewNormaliser(sandbox, "$SANDBOX"),
	}}
	for _, w := range result.Writes {
		s.record(w, runner.Files())
	}
	return s, nil
}

func (s *observation) record(w legs.Write, files fs.FS) {
	const mostSamples = 8
	if w.Dir && w.Change == legs.Touched {
		s.fleeting = true
		return
	}
	write := draft.Write{Path: w.Path, Folder: w.Dir, Gone: w.Change == "deleted"}
	content, done := effects.Open(files, w.Path)
	defer done()
	if write.Filled = output.Size(content) > 0; write.Filled && len(s.samples) < mostSamples {
		text, _ := io.ReadAll(io.LimitReader(output.Open(content), maxSample)) // a short sample only means fewer scrub rules
		s.samples[w.Path] = string(text)
	}
	s.writes = append(s.writes, write)
}

// A sample keeps the start of a stream.
type sample []byte

func (s *sample) Write(p []byte) (int, error) {
	*s = append(*s, p[:min(len(p), maxSample-len(*s))]...)
	return len(p), nil
}

// study brings the draft into line with what the script does when it runs.
func (d *drafter) study(ctx context.Context) error {
	d.Ran = true
	switch {
	case d.real.TimedOut:
		d.Note("the script was stopped after %v, so it may write more: if it never ends by itself, give it arguments for one pass after --", runTimeout)
	case !d.real.succeeded():
		d.Note("the script failed (%s), so it may write more: it had no input, only the arguments after --, and no network (a leg can ask for network: true); `legate run` shows what it printed", exitOf(d.real.Result))
		d.NoteUnset()
	}
	if err := d.learnConstants(ctx); err != nil {
		return err
	}
	d.Choose(d.real.writes)
	if err := d.checkArgs(); err != nil {
		return err
	}
	if err := d.findDryRun(ctx); err != nil || d.real.Duration > shortRun || !d.real.succeeded() {
		return err
	}
	again, err := d.observe(ctx, nil)
	if err != nil {
		return err
	}
	d.scrub(d.real.side, again.side)
	for _, w := range d.real.writes {
		// Of a file only keys are taken: a pattern could quote live data.
		if first, second := d.real.samples[w.Path], again.samples[w.Path]; strings.HasPrefix(first, "{") && second != "" {
			none := strings.NewReader("")
			proposal, _ := compare.Propose(compare.Side{Stdout: strings.NewReader(first), Stderr: none}, compare.Side{Stdout: strings.NewReader(second), Stderr: none}, d.masker)
			d.AddScrub(proposal.Keys, nil)
		}
	}
	return nil
}

func exitOf(result legs.Result) string {
	if result.Signal != 0 {
		return result.Signal.String()
	}
	return fmt.Sprint("exit ", result.Exit)
}

// scrub adds rules for what differs between two runs, and reports whether they are enough.
func (d *drafter) scrub(a, b compare.Side) bool {
	proposal, err := compare.Propose(a, b, d.masker)
	d.AddScrub(proposal.Keys, proposal.Patterns)
	return err == nil && proposal.Agrees
}

// learnConstants asks the rewrite which path a constant takes, for as long as
// the script wrote paths that no known constant is. It asks about one at a
// time, since a redirected constant moves all that is built from it.
func (d *drafter) learnConstants(ctx context.Context) error {
	const mostAsked = 12
	var asked []string
	for d.real.Duration <= shortRun && len(asked) < mostAsked {
		suspects := slices.DeleteFunc(d.Suspects(d.real.writes), func(name string) bool { return slices.Contains(asked, name) })
		if len(suspects) == 0 {
			break
		}
		asked = append(asked, suspects[0])
		d.Choose(nil)
		probe := *d.Draft
		probe.Rewrite, probe.Protect, probe.Expect = []draft.Entry{{Name: suspects[0], Path: "/nonexistent/legate/probe"}}, nil, nil
		report, err := d.try(ctx, &probe)
		if err != nil {
			return err
		}
		if len(report.Constants) > 0 && len(report.Constants[0].Others) > 0 {
			d.Learn(suspects[0], report.Constants[0].Others, d.real.writes)
		}
	}
	return nil
}

// findDryRun tries each likely flag, and trusts the first with which the script succeeds and changes nothing.
func (d *drafter) findDryRun(ctx context.Context) error {
	var doubted *draft.DryRun
	for _, flag := range d.DryRunFlags() {
		for _, last := range []bool{false, true} {
			if d.real.TimedOut && !flag.Documented || last && (len(d.Args) == 0 || slices.Contains(d.Args, "--")) {
				continue
			}
			dry := &draft.DryRun{Flag: flag.Name, Last: last}
			seen, err := d.observe(ctx, dry)
			switch {
			case err != nil:
				return err
			case !seen.succeeded():
			case len(seen.writes) == 0 && (flag.Documented || len(d.real.writes) > 0):
				return d.trust(ctx, dry, seen)
			case flag.Documented && doubted == nil:
				doubted = dry
			}
		}
	}
	if d.Dry = doubted; doubted != nil {
		d.Note("the script still wrote files with %s, so that flag does not earn the original, and its leg runs the copy", doubted.Flag)
	} else if flags := d.DryRunFlags(); len(flags) > 0 && flags[0].Documented {
		d.Note("the script failed with %s, so there is no dry leg", flags[0].Name)
	}
	return nil
}

func (d *drafter) trust(ctx context.Context, dry *draft.DryRun, seen *observation) error {
	d.Dry, dry.Trusted, dry.OnCopy = dry, true, seen.fleeting
	if dry.OnCopy {
		d.Note("with %s the script makes temporary files outside the sandbox, which landlock would deny, so its leg runs the copy and there is no compare leg", dry.Flag)
		return nil
	}
	// As in a compare leg, the two share a fence, and so differ in their process
	// numbers. The wait shows a clock that two quick runs would seldom see tick.
	runner, sandbox, err := d.openSandbox()
	if err != nil {
		return err
	}
	defer runner.Close()
	first, err := d.observeIn(ctx, runner, sandbox, dry)
	if err != nil {
		return err
	}
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	second, err := d.observeIn(ctx, runner, sandbox, dry)
	if err != nil {
		return err
	}
	if dry.Compare = d.scrub(first.side, second.side); !dry.Compare {
		d.Note("two dry runs differ in ways that no scrub was found for, so there is no compare leg")
	}
	return nil
}
