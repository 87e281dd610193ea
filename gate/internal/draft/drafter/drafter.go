// Package drafter writes a first manifest for a script. It runs the script to see
// what it does, and then runs its own draft as a gate, through the engine.
package drafter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/gate/internal/draft/job"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

// Options say what to draft a manifest for, as the gate package's InitOptions describe.
type Options struct {
	Script       string
	Args         []string
	File         string
	NoTrustCheck bool
	Unit, Cron   string
}

// A Result is a manifest that was written, as the gate package's Draft describes.
type Result struct {
	Path   string
	Ran    bool
	Notes  []string
	Passed bool
}

// Write drafts a manifest, and replaces no file. A refusal is a [problem.Refused].
func Write(ctx context.Context, opts Options) (*Result, error) {
	path, err := freeName(opts.File)
	if err != nil {
		return nil, err
	}
	d := &drafter{opts: opts, began: time.Now()}
	if err := d.read(ctx, inResolvedFolder(path)); err != nil {
		return nil, err
	}
	if err := cmp.Or(d.work(ctx), context.Cause(ctx)); err != nil {
		return nil, err
	}
	for i, note := range d.Notes {
		d.Notes[i] = draft.Printable(d.masker.String(note))
	}
	if err := create(path, d.Text()); err != nil {
		return nil, err
	}
	if _, err := config.Load(path); err != nil && d.Loads() {
		first, _, _ := strings.Cut(d.masker.String(err.Error()), "\n")
		d.Notes = append(d.Notes, "the manifest does not load as things stand: "+draft.Printable(first))
	}
	return &Result{Path: path, Ran: d.Ran, Notes: d.Notes, Passed: d.Passed}, nil
}

// A drafter is the state of one [Write].
type drafter struct {
	*draft.Draft
	opts    Options
	masker  *output.Replacer
	scratch *legs.Scratch
	began   time.Time

	real *observation // of a real run; nil if the script could not be run
}

func inResolvedFolder(path string) string {
	return filepath.Join(files.Resolve(filepath.Dir(config.Absolute(path))), filepath.Base(path))
}

// findJob returns how the script is started: as the user typed it, or as production does.
// A script or arguments that the user typed take the place of production's.
func (d *drafter) findJob() (start job.Job, err error) {
	switch opts := d.opts; {
	case opts.Unit != "" && opts.Cron != "":
		return start, problem.New("leave one out", "a job is started by --unit or by --cron, not by both")
	case opts.Unit != "":
		start, err = job.Unit(opts.Unit, opts.Script)
	case opts.Cron != "":
		start, err = job.Cron(opts.Cron, opts.Script)
	}
	if _, missing := os.Stat(d.opts.Script); missing == nil || start.Source == "" {
		start.Script = d.opts.Script
	}
	if len(d.opts.Args) > 0 {
		start.Args, start.ArgsErr = d.opts.Args, nil
	}
	return start, cmp.Or(err, start.ArgsErr)
}

// read finds the script and surveys it, for the manifest file.
func (d *drafter) read(ctx context.Context, file string) error {
	start, err := d.findJob()
	if err != nil {
		return err
	}
	here, dir, path := files.Resolve(config.Absolute(".")), filepath.Dir(file), start.Script
	if info, err := os.Stat(path); (err != nil || info.IsDir()) && !strings.Contains(path, "/") {
		path = legs.Locate(path, here)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return problem.New("give its path, or the name of a command on PATH", "there is no script %q", start.Script)
	}
	path = inResolvedFolder(path)
	for _, text := range append([]string{path}, start.Args...) {
		if !utf8.ValidString(text) {
			return problem.New("rename it, or leave it out", "%q is not UTF-8, so a manifest cannot hold it", text)
		}
	}

	nothing, err := watch.NewSet(nil)
	if err != nil {
		return err
	}
	rules := legs.Rules{Protected: nothing, Dir: dir, Subject: legs.Subject{Original: path}}
	script, err := draft.Read(ctx, path, d.load, func(ctx context.Context, argv []string, stdin []byte) ([]byte, []byte, int, error) {
		return rules.Ask(ctx, argv, nil, stdin)
	})
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && script.Language == "" && info.Mode()&0o111 == 0 {
		return problem.New("give it a #! line or its usual extension, or chmod +x it", "%s is in no known language, and is not executable", start.Script)
	}

	if start.Interpreter != nil {
		script.Interpreter, script.Module = start.Interpreter, ""
	}
	switch {
	case start.Source != "":
	case script.Module != "":
		start.Dir = script.Root
	case slices.ContainsFunc(start.Args, func(arg string) bool { _, err := os.Lstat(arg); return err == nil && !filepath.IsAbs(arg) }):
		start.Dir = here
	default:
		start.Dir = dir
	}
	d.Draft = draft.New(script, file, start, start.Args)
	var secrets []string
	for _, name := range d.Secrets {
		secrets = append(secrets, d.Getenv(name))
	}
	d.masker = output.NewMasker(secrets...)
	return nil
}

// load reads one file as a run would, after the trust check.
func (d *drafter) load(path string) ([]byte, error) {
	taken, err := capture.Take(capture.Request{Subject: path, ManifestDir: filepath.Dir(path), SkipTrust: d.opts.NoTrustCheck})
	if err != nil {
		return nil, subject.AsRefusal(err)
	}
	return taken.Subject().Bytes(), nil
}

// work fills the draft in, by running the script if the shadow fence can be had.
func (d *drafter) work(ctx context.Context) (err error) {
	if err := d.checkArgs(); err != nil { // no path is known yet, but a flag may be refused
		return err
	}
	if d.scratch, err = legs.NewScratch(os.TempDir(), false); err == nil {
		err = d.scratch.Create()
	}
	if err != nil {
		return problem.New("set TMPDIR to a folder that you can write", "cannot create a scratch folder: %v", err)
	}
	defer d.scratch.Remove() //nolint:errcheck // `legate recover` removes what is left

	if err := d.study(ctx); err != nil {
		return err
	}
	why, err := d.prove(ctx)
	d.NoteRoutes()
	d.NoteDoubts()
	if d.Ran && d.Loads() {
		d.Note("%s: `legate doctor` says what a host has", d.fenceNeeds())
	}
	d.Notes, d.Passed = append(why, d.Notes...), d.Ran && len(why) == 0
	return err
}

// fenceNeeds says which of the draft's settings a weaker fence cannot honour.
func (d *drafter) fenceNeeds() string {
	settings := "expect.writes needs"
	if len(d.Routes) > 0 {
		settings = "http and expect.writes need"
	}
	needs := settings + " the shadow fence, or seccomp"
	if len(d.State) > 0 {
		needs = "state needs the shadow fence; " + needs
	}
	return needs
}

// checkArgs holds the arguments to the first rule, with the live paths found so far.
func (d *drafter) checkArgs() error {
	var paths []watch.Path
	for _, path := range d.Protected() {
		paths = append(paths, watch.Path{Path: path})
	}
	protected, err := watch.NewSet(paths)
	if err != nil {
		return err
	}
	rules := legs.Rules{Protected: protected, Dir: d.Job.Dir, Subject: legs.Subject{Original: d.Path, Copy: d.Path}}
	var refusal *legs.Refusal
	if _, err := rules.Route(legs.Leg{Argv: d.Argv()}); !errors.As(err, &refusal) {
		return err
	}
	hint := "leave it out, or name a scratch path; the manifest's legs can then use $SANDBOX or a constant's destination"
	if refusal.Reason == legs.RefusedFlag {
		hint = "leave the flag out"
	}
	argv := slices.Clone(refusal.Argv)
	for i := range argv {
		argv[i] = d.masker.String(argv[i])
	}
	return problem.Refused{{
		Reason: reports.Reason(refusal.Reason), Argv: argv, Path: refusal.Path, Flag: refusal.Flag,
		Message: d.masker.String(fmt.Sprintf("%v, so no manifest was written", refusal)), Hint: hint,
	}}
}
