package gate

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/paths"
	"github.com/legate-ci/legate/gate/internal/tamper"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/watch"
)

// sharedRoom is the name of the room that ordered legs share.
const sharedRoom = "shared"

// A room is one copy of a subject, in one sandbox, behind one throwaway layer.
type room struct {
	run     *run
	name    string
	subject *subject
	sandbox *rewrite.Sandbox
	rules   legs.Rules
	// The variables for the copy's routes, and for the route original.
	vars, originalVars *manifest.Vars
	noLoader           error // why the subject cannot be imported

	runner *legs.Runner // nil unless open
	build  func() error // builds the sandbox, once for each opening

	// Set once the sandbox is built.
	copies       *tamper.Files
	destinations map[string]string // a summary of each, as it was seeded
	shipped      *tamper.Search
	inSandbox    *output.Replacer  // reads sandbox paths as the live ones
	asLive       *output.Replacer  // and also makes alike what differs between any two rooms
	portable     *output.Replacer  // turns this run's paths into variables
	digestible   *output.Replacer  // portable, and masked
	differences  map[string]string // under --against: those already reported
}

// nameScratch settles where the rooms will lie, and creates nothing.
func (r *run) nameScratch() (err error) {
	r.scratch, err = legs.NewScratch(os.TempDir(), r.opts.Keep)
	return err
}

func (r *run) sandboxDir(room string) string { return r.scratch.Room(room) + "/sandbox" }

// newRoom lays a room out, and touches no disk.
func (r *run) newRoom(s *subject, name string) *room {
	m, sandbox := r.manifest, s.program.Sandbox(r.sandboxDir(name))
	rm := &room{
		run: r, name: name, subject: s, sandbox: sandbox, differences: map[string]string{},
		vars:         m.Vars(sandbox.Subject(), sandbox.Dir(), sandbox.Destinations()),
		originalVars: m.Vars(s.path(), sandbox.Dir(), sandbox.Destinations()),
		rules: legs.Rules{
			Protected: r.protected, Dir: m.Dir, DryRunFlags: append([]string{}, m.DryRunFlags...),
			RefuseFlags: m.RefuseFlags, AllowPin: slices.Contains(m.AllowFlags, "--pin"),
			Inherited: r.commonEnv(s, sandbox.Dir()), Sandbox: sandbox.Dir(), TempDir: sandbox.TempDir(), CacheDir: sandbox.CacheDir(),
			Subject: legs.Subject{Original: s.path(), Copy: sandbox.Subject(), Module: m.Subject.Module, Sourced: s.program.Language() == "shell"},
		},
	}
	rm.rules.Subject.Loader, rm.noLoader = sandbox.Loader()
	for _, stub := range m.Stubs {
		rm.rules.Stubs = append(rm.rules.Stubs, legs.Stub{Name: stub.Name, Exit: stub.Exit, Stdout: stub.Stdout, Stderr: stub.Stderr})
	}
	for _, a := range s.aliases {
		rm.rules.Subject.Aliases = append(rm.rules.Subject.Aliases, a.path)
	}
	return rm
}

// open raises the room's fence.
func (rm *room) open() (err error) {
	r, m := rm.run, rm.run.manifest
	config := legs.Config{
		Rules: rm.rules, Fence: r.fence, Scratch: r.scratch, Room: rm.name,
		Writable: m.Writable, Sockets: m.Sockets,
		RouteEnv: func(route legs.Route, getenv func(string) string) []string {
			return rm.sandbox.Env(route == legs.Original, getenv)
		},
	}
	if r.guard != nil {
		config.Hold = r.guard.locks()
	}
	if r.fence == legs.Shadow {
		config.Copies, config.Anchors, config.Survey = rm.standIns(), rm.anchors(), rm.name == sharedRoom
		if rm.subject != r.candidate { // or the candidate could pass on the other's files
			config.Writable, config.Anchors = nil, append(config.Anchors, m.Writable...)
		}
	}
	rm.build = sync.OnceValue(func() error {
		rm.makeNormalisers()
		return rm.sandbox.Build()
	})
	// A seed may be large, or live, so it is not copied before the fence stands and the watch has begun.
	if !slices.ContainsFunc(m.Rewrite, func(c manifest.Rewrite) bool { return c.SeedLive || c.SeedPath != "" }) {
		config.Meanwhile = func() { _ = rm.build() } // furnish gets the error
	}
	rm.runner, err = legs.Open(config)
	return err
}

// standIns maps each file by which a leg could reach the subject unnamed to its copy.
func (rm *room) standIns() map[string]string {
	s, copies := rm.subject, map[string]string{}
	for _, file := range rm.sandbox.Files() {
		for _, a := range s.aliases {
			path := filepath.Join(a.root, file.Name)
			if file.Name == s.Main {
				path = a.path
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				copies[path] = file.Path
			}
		}
		if file.Changed {
			copies[filepath.Join(s.Root, file.Name)] = file.Path
		}
	}
	return copies
}

// anchors lists where the manifest expects legs to write.
func (rm *room) anchors() (paths []string) {
	for _, i := range rm.run.selected {
		declared := &rm.run.manifest.Legs[i]
		if declared.Expect.Writes == nil && len(declared.Expect.Files) == 0 {
			continue
		}
		expect := declared.Expand(rm.vars).Expect
		for _, file := range expect.Files {
			paths = append(paths, globBase(file.Path))
		}
		if expect.Writes != nil {
			for _, glob := range expect.Writes.Globs {
				paths = append(paths, globBase(glob))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func globBase(glob string) string {
	base, _ := doublestar.SplitPattern(glob)
	return base
}

// furnish makes the room ready for a leg, if it is not yet.
func (rm *room) furnish() error {
	if rm.copies != nil {
		return nil
	}
	if rm.runner == nil {
		if err := rm.open(); err != nil {
			return err
		}
	}
	if err := rm.build(); err != nil {
		return err
	}
	rm.destinations = map[string]string{}
	for name, path := range rm.sandbox.Destinations() {
		rm.destinations[name] = tamper.Summary(path)
	}
	rm.shipped = tamper.NewSearch(rm.sandbox.Marker(), rm.run.manifest.Writable, rm.run.scratch.Dir())
	rm.copies = &tamper.Files{}
	for _, file := range rm.sandbox.Files() {
		rm.copies.Add(file.Path, file.Data)
	}
	return nil
}

func (rm *room) makeNormalisers() {
	m, s, mirror := rm.run.manifest, rm.subject, rm.sandbox.Mirror()
	root, dir := rm.run.candidate.Root, watch.Resolve(m.Dir)
	asLive := []string{mirror + s.path(), rm.run.candidate.path(), s.path(), rm.run.candidate.path()}
	portable := []string{rm.sandbox.Subject(), "$SUBJECT", s.path(), "$SUBJECT"}
	inSandbox, destinations := []string{mirror, ""}, rm.sandbox.Destinations()
	for _, c := range m.Rewrite {
		inSandbox = append(inSandbox, destinations[c.Name], c.Live)
		asLive = append(asLive, destinations[c.Name], c.Live, watch.Resolve(c.Live), c.Live)
		portable = append(portable, destinations[c.Name], "$"+c.Name, c.Live, "$LIVE_"+c.Name)
	}
	if s.Root != root && !paths.Within(dir, s.Root) {
		asLive = append(asLive, mirror+s.Root, root, s.Root, root)
	}
	if dir != "/" {
		portable = append(portable, mirror+dir, "$SANDBOX/fs/.", dir, ".", m.Dir, ".")
	}
	rm.inSandbox = output.NewNormaliser(inSandbox...)
	rm.asLive = output.NewNormaliser(append(asLive, mirror, "", rm.sandbox.Dir(), "$SANDBOX")...)
	rm.portable = output.NewNormaliser(append(portable, rm.sandbox.Dir(), "$SANDBOX", rm.run.scratch.Room(rm.name), "$SANDBOX/..")...)
	rm.digestible = output.Join(rm.portable, rm.run.masker)
}

// close gathers what the sandbox knows, and removes it. It may be called twice.
func (rm *room) close() (err error) {
	if rm.runner == nil {
		return nil
	}
	if rm.copies != nil {
		err = rm.gatherEvidence()
	}
	if failed := rm.runner.Close(); failed != nil {
		rm.run.warn("a sandbox could not be removed: %v", failed)
	}
	rm.runner = nil
	return err
}

func (rm *room) gatherEvidence() error {
	evidence, err := rm.sandbox.Evidence()
	s := rm.subject
	rm.run.mu.Lock()
	defer rm.run.mu.Unlock()
	for i, e := range evidence {
		if i == len(s.evidence) {
			s.evidence = append(s.evidence, e)
		} else {
			s.evidence[i] = s.evidence[i].Merge(e)
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		return problemf("keep legs from clearing $SANDBOX", "a leg removed the record of what the constants were")
	}
	return err
}

// noteTouches records which destinations a leg has changed. It looks after
// each leg, since a later one may remove what an earlier one wrote.
func (rm *room) noteTouches() {
	for name, seeded := range rm.destinations {
		if tamper.Summary(rm.sandbox.Destinations()[name]) != seeded {
			delete(rm.destinations, name)
			rm.run.mu.Lock()
			rm.subject.touched[name] = true
			rm.run.mu.Unlock()
		}
	}
}
