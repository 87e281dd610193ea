package rewrite

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/mirror"
	"github.com/legate-ci/legate/watch/files"
)

//go:embed import.sh
var importGuard []byte

// Sandbox is a [Program] rendered for one folder:
//
//	fs/      mirrors absolute paths: the copy and the destinations lie where the originals do
//	legate/  what rewritten code loads, and the evidence that it writes
//	tmp/     [Sandbox.TempDir]
//	cache/   [Sandbox.CacheDir]
//
// Legs must be able to write all of it. A Sandbox is safe for concurrent use.
type Sandbox struct {
	program *Program
	rt      *lang.Runtime
	files   []Copy
	err     error // from rendering; Build reports it
}

// Copy is a captured file as it lies in a sandbox.
type Copy struct {
	Name string // relative to the root
	Path string // in the sandbox
	Data []byte
	Mode fs.FileMode
	// Changed is whether Data differs from the original's. Such a file works from any path.
	Changed bool
}

// Sandbox renders the program for dir, an absolute path free of links. It touches no disk and
// starts no process.
func (p *Program) Sandbox(dir string) *Sandbox {
	sb := &Sandbox{program: p, rt: p.runtime(dir)}
	for i, f := range p.subject.Files {
		data, err := p.sources[i].render(sb.rt)
		sb.err = errors.Join(sb.err, err)
		sb.files = append(sb.files, Copy{f.Name, sb.rt.Copy(f.Name), data, modeOf(f), !bytes.Equal(data, f.Data)})
	}
	return sb
}

// Dir is the sandbox's folder.
func (sb *Sandbox) Dir() string { return sb.rt.Dir }

// Subject is the path of the main file's copy.
func (sb *Sandbox) Subject() string { return sb.rt.Copy(sb.program.subject.Main) }

// Files returns the copies of [Subject.Files], in their order. The caller must not change them.
func (sb *Sandbox) Files() []Copy { return sb.files }

// Destinations maps each constant's name to the path that stands in for its live path.
func (sb *Sandbox) Destinations() map[string]string {
	destinations := make(map[string]string, len(sb.rt.Targets))
	for _, t := range sb.rt.Targets {
		destinations[t.Name] = t.Dest
	}
	return destinations
}

// Marker is a plain ASCII word, unique to the sandbox, that every changed file holds.
func (sb *Sandbox) Marker() string { return sb.rt.Marker }

// Mirror is the prefix that turns a live path into its place in the sandbox. Deleting it from a
// leg's output reads sandbox paths as the live ones.
func (sb *Sandbox) Mirror() string { return sb.rt.Mirror }

// Live returns the live path that a clean path in the sandbox mirrors, and any other path as it is.
func (sb *Sandbox) Live(name string) string {
	live, _ := files.Rebase(name, sb.rt.Mirror, "/")
	return live
}

// TempDir is the folder for legs' temporary files.
func (sb *Sandbox) TempDir() string { return sb.rt.Dir + "/tmp" }

// CacheDir is the folder for legs' caches.
func (sb *Sandbox) CacheDir() string { return sb.rt.Dir + "/cache" }

// Env returns the variables, as NAME=value, that a leg needs on its route. They make Python's imports
// find the copy, or the original if original is set, and never cached bytecode in place of either.
// They also let a JavaScript copy find the original's packages. Other languages need none.
// getenv gives the values that the leg would otherwise have, which are extended.
func (sb *Sandbox) Env(original bool, getenv func(name string) string) []string {
	var env []string
	for _, l := range sb.program.used {
		if hooked, ok := l.(lang.ImportHook); ok {
			env = append(env, hooked.Env(sb.rt, original, getenv)...)
		}
	}
	return env
}

// Loader returns the argv of an import leg. Append the code to run as one more argument; an empty
// one only loads the copy. The command fails if the subject exits before that code has started.
func (sb *Sandbox) Loader() ([]string, error) {
	main := sb.program.main
	if main.language == nil {
		return nil, fmt.Errorf("%s is in no language that can be imported; set subject.language, or use a run leg", main.Name)
	}
	return append([]string{"/bin/sh", sb.rt.Home + "/import.sh"}, main.language.Loader(sb.rt, main.Source)...), nil
}

// Build creates the sandbox with mode 0700. Its parent must exist; it may itself exist if it is empty.
// The caller removes it, also after an error. A seed keeps its modes, so folders may be read-only.
func (sb *Sandbox) Build() error {
	_, err := sb.BuildWith(nil)
	return err
}

// A Loss is something that a seed lacks and its live path has.
type Loss struct {
	Path string // the live path, or one under it
	What string // such as "its owner"
}

// BuildWith is [Sandbox.Build], and also returns what could not be reproduced in the live seeds.
// A seed's link to something outside the sandbox stays a link if keepLink accepts the real path of
// its target: writes then go through it, and the caller must catch them. keepLink may be nil.
func (sb *Sandbox) BuildWith(keepLink func(target string) bool) (losses []Loss, err error) {
	var lost []mirror.Loss
	if err = sb.build(); err == nil {
		lost, err = sb.program.layout.Plant(sb.rt.Mirror, sb.seeds(), keepLink)
	}
	if err != nil {
		return nil, fmt.Errorf("building the sandbox: %w", err)
	}
	for _, l := range lost {
		losses = append(losses, Loss{sb.Live(l.Path), l.What})
	}
	return losses, nil
}

func (sb *Sandbox) build() error {
	if sb.err != nil {
		return sb.err
	}
	if strings.Contains(sb.rt.Dir, ":") && slices.ContainsFunc(sb.Env(false, func(string) string { return "" }), isPythonPath) {
		return fmt.Errorf("%s cannot go on Python's import path, since it holds a colon; set TMPDIR to a folder without one", sb.rt.Dir)
	}
	if err := makePrivate(sb.rt.Dir); err != nil {
		return err
	}
	for _, dir := range []string{sb.rt.Mirror, sb.rt.Home, sb.TempDir(), sb.CacheDir()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	for _, f := range sb.contents() {
		if err := writeFile(f); err != nil {
			return err
		}
	}
	return sb.program.layout.Build(sb.rt.Mirror)
}

func isPythonPath(variable string) bool { return strings.HasPrefix(variable, "PYTHONPATH=") }

// contents lists every file that Build writes, seeds aside.
func (sb *Sandbox) contents() []Copy {
	all := slices.Clone(sb.files)
	for _, f := range sb.program.subject.Data {
		if !slices.Contains(sb.rt.Files, f.Name) {
			all = append(all, Copy{Path: sb.rt.Copy(f.Name), Data: f.Data, Mode: modeOf(f)})
		}
	}
	all = append(all, sb.projectFiles()...)
	all = append(all,
		Copy{Path: sb.rt.Evidence, Data: []byte(sb.evidenceHeader()), Mode: 0o600},
		Copy{Path: sb.rt.Home + "/import.sh", Data: importGuard, Mode: 0o400})
	for _, l := range sb.program.used {
		for name, data := range l.Support(sb.rt) {
			all = append(all, Copy{Path: path.Join(sb.rt.Home, name), Data: data, Mode: 0o400})
		}
	}
	return all
}

func (sb *Sandbox) seeds() []mirror.Seed {
	var seeds []mirror.Seed
	for i, c := range sb.program.constants {
		switch c.Seed {
		case "":
		case SeedLive:
			seeds = append(seeds, mirror.Seed{Name: c.Name, Path: i, From: c.Live, Live: true, Except: c.Except})
		default:
			seeds = append(seeds, mirror.Seed{Name: c.Name, Path: i, From: c.Seed, Except: c.Except})
		}
	}
	return seeds
}

func makePrivate(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, statErr := os.Lstat(dir); statErr != nil || !info.IsDir() {
		return err
	}
	if entries, readErr := os.ReadDir(dir); readErr != nil || len(entries) > 0 {
		return err
	}
	return os.Chmod(dir, 0o700)
}

func writeFile(c Copy) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	f, err := os.OpenFile(c.Path, flags, c.Mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(path.Dir(c.Path), 0o755); err == nil {
			f, err = os.OpenFile(c.Path, flags, c.Mode)
		}
	}
	if err != nil {
		return err
	}
	_, err = f.Write(c.Data)
	return errors.Join(err, f.Chmod(c.Mode), f.Close()) // whatever the umask
}
