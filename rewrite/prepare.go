package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/mirror"
)

// Program is a subject that is known to be rewritable. It is immutable and safe for concurrent use.
type Program struct {
	subject   Subject
	constants []Constant
	layout    *mirror.Layout
	sources   []*source // in the order of subject.Files
	main      *source
	used      []lang.Language // those of the sources, once all are parsed
	carried   []File          // project files, by their absolute paths
}

// Prepare parses the subject, finds what to redirect, and checks the syntax of the result as it
// would be in sandboxDir, which need not exist. It writes nothing.
//
// A refusal is an error of type [Problems]. Any other error means that there is no answer: an
// argument is wrong, or a parser could not start.
func Prepare(ctx context.Context, subject Subject, constants []Constant, sandboxDir string, exec Exec) (*Program, error) {
	if err := validate(subject, constants, sandboxDir); err != nil {
		return nil, err
	}
	p := &Program{subject: subject, constants: constants}
	lives := make([]string, len(constants))
	for i, c := range constants {
		lives[i] = c.Live
	}
	p.layout = mirror.Plan(subject.Root, lives)
	if err := p.detectSources(ctx, lang.Exec(exec)); err != nil {
		return nil, err
	}
	rt := p.runtime(sandboxDir)
	for _, l := range p.languages() {
		if err := p.parse(ctx, l, rt, lang.Exec(exec)); err != nil {
			return nil, err
		}
	}
	p.used = p.languages()
	if problems := p.problems(rt); len(problems) > 0 {
		return nil, problems
	}
	if err := p.findProjectFiles(rt); err != nil {
		return nil, err
	}
	return p, nil
}

func validate(subject Subject, constants []Constant, sandboxDir string) error {
	if !path.IsAbs(subject.Root) || !path.IsAbs(sandboxDir) {
		return fmt.Errorf("the root %q and the sandbox %q must be absolute paths", subject.Root, sandboxDir)
	}
	for _, f := range slices.Concat(subject.Files, subject.Data) {
		if !path.IsAbs(f.Name) && f.Name != "." && path.Clean("/"+f.Name) == "/"+f.Name {
			continue
		}
		return fmt.Errorf("%q does not name a file under the subject's root", f.Name)
	}
	if !slices.ContainsFunc(subject.Files, func(f File) bool { return f.Name == subject.Main }) {
		return fmt.Errorf("the subject %q is not among its captured files", subject.Main)
	}
	for i, c := range constants {
		switch {
		case c.Name == "" || slices.ContainsFunc(constants[:i], func(d Constant) bool { return d.Name == c.Name }):
			return fmt.Errorf("the constant name %q is empty or repeated", c.Name)
		case !path.IsAbs(c.Live) || path.Clean(c.Live) == "/":
			return fmt.Errorf("%s: the live path %q must be absolute, and not the root folder", c.Name, c.Live)
		case c.Seed != "" && c.Seed != SeedLive && !path.IsAbs(c.Seed):
			return fmt.Errorf("%s: the seed %q must be %q or an absolute path", c.Name, c.Seed, SeedLive)
		}
	}
	return nil
}

func (p *Program) detectSources(ctx context.Context, exec lang.Exec) error {
	for _, f := range p.subject.Files {
		var language, interpreter string
		if f.Name == p.subject.Main {
			language, interpreter = p.subject.Language, p.subject.Interpreter
		}
		s, err := detect(p.subject.Root, f, language, interpreter)
		if err != nil {
			return err
		}
		if p.sources = append(p.sources, s); f.Name == p.subject.Main {
			p.main = s
		}
	}
	p.main.defaultInterpreter(p.main)
	p.adoptSourcedFiles(ctx, exec)
	for _, s := range p.sources {
		s.defaultInterpreter(p.main)
	}
	return nil
}

// adoptSourcedFiles treats an include such as backup.conf as shell if a captured shell file sources it.
func (p *Program) adoptSourcedFiles(ctx context.Context, exec lang.Exec) {
	shell := languageRunBy("sh")
	queue := slices.DeleteFunc(slices.Clone(p.sources), func(s *source) bool { return !s.is(shell) })
	for ; len(queue) > 0 && slices.ContainsFunc(p.sources, func(s *source) bool { return s.language == nil }); queue = queue[1:] {
		script := queue[0]
		script.defaultInterpreter(p.main)
		// A script that cannot be surveyed has a syntax error, which parse reports.
		survey, _ := shell.Survey(ctx, script.Source, exec)
		for _, s := range p.sources {
			if s.language == nil && slices.ContainsFunc(survey.Helpers, s.mayBe) {
				s.language, s.Interpreter, s.guessed = shell, cmp.Or(s.Interpreter, script.Interpreter), script.guessed
				queue = append(queue, s)
			}
		}
	}
}

// mayBe reports whether a sourced name or glob, whose folder may be unknown, stands for this file.
func (s *source) mayBe(helper string) bool {
	name, folder := path.Base(helper), path.Base(path.Dir(helper))
	if name == path.Base(s.Path) {
		return true
	}
	// A glob holds for one folder only: elsewhere, *.conf is some other program's syntax.
	matches, _ := path.Match(name, path.Base(s.Path))
	folderUnknown := folder == "." || strings.ContainsAny(folder, "$\x00")
	return matches && (folder == path.Base(path.Dir(s.Path)) || folderUnknown && name != "*")
}

// languages returns each language that the subject's files are written in.
func (p *Program) languages() []lang.Language {
	return slices.DeleteFunc(languages(), func(l lang.Language) bool {
		return !slices.ContainsFunc(p.sources, func(s *source) bool { return s.is(l) })
	})
}

// parse hands a language all of its files at once, the main one first.
func (p *Program) parse(ctx context.Context, l lang.Language, rt *lang.Runtime, exec lang.Exec) error {
	batch := slices.DeleteFunc(slices.Clone(p.sources), func(s *source) bool { return !s.is(l) })
	if i := slices.Index(batch, p.main); i > 0 {
		batch[0], batch[i] = batch[i], batch[0]
	}
	job := lang.Job{Runtime: rt, Exec: exec}
	for _, s := range batch {
		job.Sources = append(job.Sources, s.Source)
	}
	results, err := l.Rewrite(ctx, job)
	if err != nil {
		retry := false
		for _, s := range batch {
			retry = s.fallBack() || retry
		}
		if retry && ctx.Err() == nil && p.parse(ctx, l, rt, exec) == nil {
			return nil
		}
		return fmt.Errorf("parsing %s: %w", batch[0].Name, err)
	}
	for i, s := range batch {
		s.result = results[i]
	}
	return nil
}

// render returns a source's bytes for one sandbox, after checking what every language promises.
func (s *source) render(rt *lang.Runtime) ([]byte, error) {
	if s.result.Edits == nil || len(s.result.Sites) == 0 {
		return s.Data, nil
	}
	out, err := lang.Apply(s.Data, s.result.Edits(rt))
	switch {
	case err != nil:
		return nil, err
	case bytes.Count(out, []byte("\n")) != bytes.Count(s.Data, []byte("\n")):
		return nil, fmt.Errorf("%s would not keep its line numbers", s.Name)
	case !bytes.Contains(out, []byte(rt.Marker)):
		return nil, fmt.Errorf("the copy of %s could not be told from the original", s.Name)
	}
	return out, nil
}

func (p *Program) runtime(dir string) *lang.Runtime {
	dir = path.Clean(dir)
	sum := sha256.Sum256([]byte(dir))
	rt := &lang.Runtime{
		Dir: dir, Mirror: dir + "/fs", Home: dir + "/legate", Evidence: dir + "/legate/evidence",
		Marker: fmt.Sprintf("legate_%x", sum[:5]),
		Root:   path.Clean(p.subject.Root), Aliases: p.subject.Aliases, Module: p.subject.Module,
		Main: p.subject.Main, Replaces: p.subject.Replaces,
	}
	for _, f := range p.subject.Files {
		rt.Files = append(rt.Files, f.Name)
	}
	for i, c := range p.constants {
		spellings := p.layout.Paths[i].Spellings()
		rt.Targets = append(rt.Targets, lang.Target{Name: c.Name, Live: spellings, Dest: rt.Mirror + spellings[0]})
	}
	return rt
}

// Sites lists the lines that are redirected, by file and line.
func (p *Program) Sites() []Site {
	var sites []Site
	for _, s := range p.sources {
		for _, site := range s.result.Sites {
			sites = append(sites, Site{File: s.Name, Line: site.Line, Name: p.constants[site.Target].Name})
		}
	}
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(sites)
}

// Language names the main file's language. It is empty for a compiled subject.
func (p *Program) Language() string {
	if p.main.language == nil {
		return ""
	}
	return p.main.language.Identity().Name
}

// Interpreter is the program that runs the main file. It is empty for a compiled subject.
func (p *Program) Interpreter() string { return p.main.Interpreter }

// modeOf gives a file that was captured without a mode an ordinary one.
func modeOf(f File) fs.FileMode { return cmp.Or(f.Mode.Perm(), 0o644) }
