package workspace

import (
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// Paths holds the ways to respell a workspace's paths in text.
type Paths struct {
	// Live reads each path in the sandbox's mirror as the live path that it stands for.
	Live *output.Replacer
	// Shown is Live, and spells the rest of the sandbox $SANDBOX.
	Shown *output.Replacer
	// Readable is Shown, and hides secrets too.
	Readable *output.Replacer
	// Comparable is Live, and also makes alike whatever differs between two workspaces.
	Comparable *output.Replacer
	// Portable turns this run's paths into the manifest's variables, so that text is alike in every run.
	Portable *output.Replacer
	// PortableMasked is Portable, and hides secrets too.
	PortableMasked *output.Replacer
}

func (w *Workspace) newPaths() Paths {
	m, s, candidate, sandbox := w.base.Manifest, w.Subject, w.base.Candidate, w.Sandbox
	mirror, destinations, dir := sandbox.Mirror(), sandbox.Destinations(), files.Resolve(m.Dir)

	// Each list holds pairs: a path, then what replaces it.
	live := []string{mirror, ""}
	alike := []string{mirror + s.Path(), candidate.Path(), s.Path(), candidate.Path()}
	portable := []string{sandbox.Subject(), "$SUBJECT", s.Path(), "$SUBJECT"}
	for _, c := range m.Rewrite {
		live = append(live, destinations[c.Name], c.Live)
		alike = append(alike, destinations[c.Name], c.Live, files.Resolve(c.Live), c.Live)
		portable = append(portable, destinations[c.Name], "$"+c.Name, c.Live, "$LIVE_"+c.Name)
	}
	if s.Root != candidate.Root && !files.Within(dir, s.Root) {
		alike = slices.Concat(alike, []string{mirror + s.Root, candidate.Root}, w.deployedRoot())
	}
	if dir != "/" {
		portable = append(portable, mirror+dir, "$SANDBOX/fs/.", dir, ".", m.Dir, ".")
	}
	short := w.shortcuts()
	alike, portable = append(alike, short...), append(portable, short...)
	p := Paths{
		Live:       output.NewNormaliser(live...),
		Shown:      output.NewNormaliser(slices.Concat(live, short, []string{sandbox.Dir(), "$SANDBOX"})...),
		Comparable: output.NewNormaliser(append(alike, mirror, "", sandbox.Dir(), "$SANDBOX")...),
		Portable:   output.NewNormaliser(append(portable, sandbox.Dir(), "$SANDBOX", w.base.Scratch.Room(w.Name), "$SANDBOX/..")...),
	}
	p.Readable = output.Join(p.Shown, w.base.Masker)
	p.PortableMasked = output.Join(p.Portable, w.base.Masker)
	return p
}

// deployedRoot pairs the deployed subject's folder with the candidate's. State keeps
// its own path, since both subjects work on it there.
func (w *Workspace) deployedRoot() []string {
	root := w.Subject.Root
	pairs := []string{root, w.base.Candidate.Root}
	for _, state := range w.base.State.Roots() {
		if files.Within(root, state) {
			return nil
		} else if files.Within(state, root) {
			pairs = append(pairs, state, state)
		}
	}
	return pairs
}

// shortcuts pairs the other paths that legs are given, which differ in every run, with names that do not.
func (w *Workspace) shortcuts() []string {
	pairs := []string{w.base.Scratch.StubDir(w.Name), "$SANDBOX/../stubs"}
	for _, link := range w.base.Scratch.Shortcuts(w.Name) {
		pairs = append(pairs, link, "$SANDBOX")
	}
	return pairs
}

// Lengthener respells the short path of TMPDIR as the sandbox's own, for a matcher
// that names the sandbox. For any other it is nil.
func (w *Workspace) Lengthener(m *manifest.Matcher) *output.Replacer {
	texts := slices.Concat(m.Contains, m.NotContains)
	if m.Equals != nil {
		texts = append(texts, *m.Equals)
	}
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, w.Sandbox.Dir()) }) {
		return nil
	}
	var pairs []string
	for _, link := range w.base.Scratch.Shortcuts(w.Name) {
		pairs = append(pairs, link, w.Sandbox.Dir())
	}
	return output.NewNormaliser(pairs...)
}

func (w *Workspace) newNames() *output.Replacer {
	pairs := append(w.shortcuts(), w.Sandbox.Subject(), "$SUBJECT", w.Sandbox.Dir(), "$SANDBOX")
	for _, c := range w.base.Manifest.Rewrite {
		pairs = append(pairs, w.Sandbox.Destinations()[c.Name], "$"+c.Name)
	}
	return output.NewNormaliser(pairs...)
}

// Named spells the sandbox's paths in text by the manifest's variables, and leaves all others.
func (w *Workspace) Named(text string) string { return w.named.String(text) }

// Describe gives a leg's command for people, from its arguments as they are run.
// It leaves out what legate adds to shell text and to an import.
func (w *Workspace) Describe(leg *manifest.Leg, argv []string, refused bool) string {
	switch leg.Kind {
	case manifest.Shell:
		return reports.ShellWords("sh", "-e", "-c", leg.Shell)
	case manifest.Import:
		return strings.TrimSuffix("import $SUBJECT; "+leg.Import, "; ")
	}
	command := reports.ShellWords(argv...)
	if refused { // it runs neither the copy nor the original, so it is shown with the script's own name
		command = strings.ReplaceAll(command, w.Sandbox.Subject(), w.Subject.Path())
	}
	return w.Named(command)
}
