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
	"unicode/utf8"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/draft"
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
}

// A Result is a manifest that was written, as the gate package's Draft describes.
type Result struct {
	Path  string
	Ran   bool
	Notes []string
}

// Write drafts a manifest, and replaces no file. A refusal is a [problem.Refused].
func Write(ctx context.Context, opts Options) (*Result, error) {
	path, err := freeName(opts.File)
	if err != nil {
		return nil, err
	}
	d := &drafter{opts: opts}
	if err := d.read(ctx, files.Resolve(filepath.Dir(config.Absolute(path)))); err != nil {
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
	if _, err := config.Load(path); err != nil && len(d.Guarded()) > 0 {
		d.Notes = append(d.Notes, "the manifest needs an edit before it loads: "+draft.Printable(d.masker.String(err.Error())))
	}
	return &Result{Path: path, Ran: d.Ran, Notes: d.Notes}, nil
}

// A drafter is the state of one [Write].
type drafter struct {
	*draft.Draft
	opts      Options
	masker    *output.Replacer
	scratch   *legs.Scratch
	sandboxes int

	real *observation // of the first real run; nil without shadow
}

// freeName returns the file to create, unless a manifest is there already.
func freeName(path string) (string, error) {
	if info, err := os.Stat(path); path == "" || err == nil && info.IsDir() {
		path = filepath.Join(path, "legate.yaml")
	}
	taken, found := []string{filepath.Base(path)}, []string{"legate.yaml", "legate.yml", "legate.json"}
	if slices.Contains(found, taken[0]) {
		taken = found // two of these in one folder are an error
	}
	for _, name := range taken {
		name = filepath.Join(filepath.Dir(path), name)
		if _, err := os.Lstat(name); err == nil {
			return "", occupied(name)
		}
	}
	if filepath.Ext(path) == ".json" {
		return "", problem.New("name a .yaml file", "%s would hold YAML, since JSON has no comments", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return "", problem.New("create it, or choose another --file", "there is no folder %s", filepath.Dir(path))
	}
	return path, nil
}

func occupied(path string) error {
	return problem.New("move it away, or name another with --file", "%s already exists, and init overwrites nothing", path)
}

func create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return occupied(path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// read finds the script and surveys it, for a manifest in dir.
func (d *drafter) read(ctx context.Context, dir string) error {
	here := files.Resolve(config.Absolute("."))
	path := d.opts.Script
	if info, err := os.Stat(path); (err != nil || info.IsDir()) && !strings.Contains(path, "/") {
		path = legs.Locate(path, here)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return problem.New("give its path, or the name of a command on PATH", "there is no script %q", d.opts.Script)
	}
	path = filepath.Join(files.Resolve(filepath.Dir(config.Absolute(path))), filepath.Base(path))
	for _, text := range append([]string{path}, d.opts.Args...) {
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
		return problem.New("give it a #! line or its usual extension, or chmod +x it", "%s is in no known language, and is not executable", d.opts.Script)
	}

	workDir := dir
	if script.Module != "" {
		workDir = script.Root
	} else if slices.ContainsFunc(d.opts.Args, func(arg string) bool { _, err := os.Lstat(arg); return err == nil && !filepath.IsAbs(arg) }) {
		workDir = here
	}
	d.Draft = draft.New(script, dir, workDir, d.opts.Args)
	var secrets []string
	for _, name := range d.Secrets {
		secrets = append(secrets, os.Getenv(name))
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
	d.Choose(nil)
	if err := d.checkArgs(); err != nil {
		return err
	}
	if d.scratch, err = legs.NewScratch(os.TempDir(), false); err == nil {
		err = d.scratch.Create()
	}
	if err != nil {
		return problem.New("set TMPDIR to a folder that you can write", "cannot create a scratch folder: %v", err)
	}
	defer d.scratch.Remove() //nolint:errcheck // `legate recover` removes what is left

	var absent *legs.FenceError
	if d.real, err = d.observe(ctx, nil); errors.As(err, &absent) {
		d.Note("the script was only read, never run, so paths that it builds as it goes are missing, and so are scrub and a compare leg: %v", absent)
		d.GuessDryRun()
	} else if err != nil {
		return err
	} else if err := d.study(ctx); err != nil {
		return err
	}
	if d.ProtectOutputs(); len(d.Guarded()) == 0 {
		d.Note("no live state was found, so the manifest does not load until you name some at FILL IN")
	} else if err := d.repair(ctx); err != nil {
		return err
	}
	d.NoteDoubts()
	return nil
}

// rules are the three rules for the script as it lies, with the live paths found so far.
func (d *drafter) rules() (legs.Rules, error) {
	var paths []watch.Path
	for _, path := range d.Guarded() {
		paths = append(paths, watch.Path{Path: path})
	}
	protected, err := watch.NewSet(paths)
	return legs.Rules{Protected: protected, Dir: d.WorkDir, Subject: legs.Subject{Original: d.Path, Copy: d.Path}}, err
}

// checkArgs holds the user's arguments to the first rule.
func (d *drafter) checkArgs() error {
	rules, err := d.rules()
	if err != nil {
		return err
	}
	var refusal *legs.Refusal
	if _, err := rules.Route(legs.Leg{Argv: d.Argv(nil)}); !errors.As(err, &refusal) {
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
