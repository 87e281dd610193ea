package gate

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
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// InitOptions say what [Init] drafts a manifest for.
type InitOptions struct {
	// Script is a path, or a bare name to look for on PATH.
	Script string
	// Args are the arguments of a real run.
	Args []string
	// File is the manifest to create. The default is legate.yaml.
	File string
	// NoTrustCheck admits a script that anyone may write.
	NoTrustCheck bool
}

// A Draft is a manifest that [Init] has written.
type Draft struct {
	Path string
	// Ran says that the script was run, under the shadow fence, and not only read.
	Ran bool
	// Notes say what could not be worked out. The manifest has them as comments.
	Notes []string
}

// Init writes a first manifest for a script, and replaces no file.
//
// Where the shadow fence works it runs the script behind it, several times and
// with no network, to see what it writes. Anywhere else it only reads it. A
// script that cannot be trusted, or arguments that the first rule stops, give a
// [*RefusedError] and no manifest.
func Init(ctx context.Context, opts InitOptions) (*Draft, error) {
	path, err := vacancy(opts.File)
	if err != nil {
		return nil, err
	}
	d := &drafter{opts: opts}
	if err := d.read(ctx, watch.Resolve(filepath.Dir(absolute(path)))); err != nil {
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
	if _, err := Load(path); err != nil && len(d.Guarded()) > 0 {
		d.Notes = append(d.Notes, "the manifest needs an edit before it loads: "+draft.Printable(d.masker.String(err.Error())))
	}
	return &Draft{Path: path, Ran: d.Ran, Notes: d.Notes}, nil
}

// A drafter is the state of one [Init].
type drafter struct {
	*draft.Draft
	opts    InitOptions
	masker  *output.Replacer
	scratch *legs.Scratch
	rooms   int

	real *sighting // of the first real run; nil without shadow
}

// vacancy returns the file to create, unless a manifest is there already.
func vacancy(path string) (string, error) {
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
		return "", problemf("name a .yaml file", "%s would hold YAML, since JSON has no comments", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return "", problemf("create it, or choose another --file", "there is no folder %s", filepath.Dir(path))
	}
	return path, nil
}

func occupied(path string) error {
	return problemf("move it away, or name another with --file", "%s already exists, and init overwrites nothing", path)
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
	here := watch.Resolve(absolute("."))
	path := d.opts.Script
	if info, err := os.Stat(path); (err != nil || info.IsDir()) && !strings.Contains(path, "/") {
		path = legs.Locate(path, here)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return problemf("give its path, or the name of a command on PATH", "there is no script %q", d.opts.Script)
	}
	path = filepath.Join(watch.Resolve(filepath.Dir(absolute(path))), filepath.Base(path))
	for _, text := range append([]string{path}, d.opts.Args...) {
		if !utf8.ValidString(text) {
			return problemf("rename it, or leave it out", "%q is not UTF-8, so a manifest cannot hold it", text)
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
		return problemf("give it a #! line or its usual extension, or chmod +x it", "%s is in no known language, and is not executable", d.opts.Script)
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
	if refusals := captureRefusals(err); refusals != nil {
		return nil, &RefusedError{Refusals: refusals}
	} else if err != nil {
		return nil, err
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
		return problemf("set TMPDIR to a folder that you can write", "cannot create a scratch folder: %v", err)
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
	return &RefusedError{Refusals: []reports.Refusal{{
		Reason: reports.Reason(refusal.Reason), Argv: argv, Path: refusal.Path, Flag: refusal.Flag,
		Message: d.masker.String(fmt.Sprintf("%v, so no manifest was written", refusal)), Hint: hint,
	}}}
}
