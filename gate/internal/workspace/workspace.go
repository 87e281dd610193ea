// Package workspace gives legs a place to run: one copy of a subject, in one
// sandbox with its seeds and stubs, behind one fence.
//
// [New] lays a [Workspace] out and touches no disk, so that legs can be routed
// first. [Workspace.Prepare] builds it, [Workspace.Run] runs one leg at a time,
// and [Workspace.Close] removes it. A workspace observes, and judges nothing.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/gate/internal/tamper"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/watch"
)

// Shared is the name of the workspace that ordered legs share.
const Shared = "shared"

// A Base is what all the workspaces of one run have in common.
type Base struct {
	*config.Gate
	Scratch   *legs.Scratch
	Candidate *subject.Subject // the subject that the verdict is about
	Selected  []int            // indexes of the legs that will run
	Users     Users
	ShowDiff  bool // keep what [Workspace.Show] needs
	// ListRequests gives the legs that have no routes a server too, which refuses all.
	ListRequests bool
	// Disposable and OpenNetwork are as in [legs.Config].
	Disposable, OpenNetwork bool
}

// A Workspace is one copy of a subject, in one sandbox, behind one fence.
type Workspace struct {
	Name    string
	Subject *subject.Subject
	Sandbox *rewrite.Sandbox
	// NoLoader says why the subject cannot be imported, if it cannot.
	NoLoader error
	// Paths is set once the workspace is prepared.
	Paths Paths
	// SetUp and Serving are for the caller: it has run setup, and it has services to stop.
	SetUp, Serving bool

	base  Base
	rules legs.Rules
	named *output.Replacer // spells paths in the sandbox by the manifest's variables
	// The manifest's variables for a leg that runs the copy, and for one that runs the original.
	copyVars, originalVars *manifest.Vars

	realState   watch.Extent  // what legs may really write, where there is no layer
	inRealState watch.Locator // nil if there is none

	traits legs.Traits  // of the fence
	runner *legs.Runner // nil unless the fence stands
	wait   func()       // for the end of a fence that was dismissed
	routes routes
	build  func() error // builds the sandbox, once for each time that the fence is raised

	// These are set once the workspace is prepared.
	linked   []string       // the real paths that links in the seeds still lead to
	losses   []rewrite.Loss // what the seeds lack, until a leg has been told
	ownFiles []string       // what legate put in the sandbox, if legs have another user
	owner    int            // the user that those were last given to
	copies   *tamper.Files
	shipped  *tamper.Search
	trees    []*tamper.Tree
	viewer   *effects.Viewer // nil unless the run shows diffs

	// What steps have done so far.
	made     map[string]bool // the paths that they created outside the sandbox
	differed bool            // the fence was unlike the host
}

// SandboxDir is where the workspace of a given name has its sandbox.
func SandboxDir(scratch *legs.Scratch, name string) string { return scratch.Room(name) + "/sandbox" }

// New lays a workspace out, and touches no disk.
func New(base Base, s *subject.Subject, name string) *Workspace {
	m, sandbox := base.Manifest, s.Program.Sandbox(SandboxDir(base.Scratch, name))
	w := &Workspace{
		base: base, Name: name, Subject: s, Sandbox: sandbox, made: map[string]bool{},
		copyVars:     m.Vars(sandbox.Subject(), sandbox.Dir(), sandbox.Destinations()),
		originalVars: m.Vars(s.Path(), sandbox.Dir(), sandbox.Destinations()),
		rules: legs.Rules{
			Protected: base.Protected, Dir: m.Dir, DryRunFlags: append([]string{}, m.DryRunFlags...),
			RefuseFlags: m.RefuseFlags, AllowPin: slices.Contains(m.AllowFlags, "--pin"),
			Inherited: s.Env(base.Gate, sandbox.Dir()), Sandbox: sandbox.Dir(), TempDir: sandbox.TempDir(), CacheDir: sandbox.CacheDir(),
			Subject: legs.Subject{Original: s.Path(), Copy: sandbox.Subject(), Module: m.Subject.Module, Sourced: s.Program.Language() == "shell"},
		},
	}
	w.named = w.newNames()
	w.rules.Subject.Loader, w.NoLoader = sandbox.Loader()
	w.rules.Stubs = w.stubs(m.Expand(w.copyVars))
	for _, a := range s.Aliases {
		w.rules.Subject.Aliases = append(w.rules.Subject.Aliases, a.Path)
	}
	return w
}

// IsCandidate reports whether the workspace holds the subject that the verdict is about.
func (w *Workspace) IsCandidate() bool { return w.Subject == w.base.Candidate }

// Open raises the fence. The files in hold stay open for as long as a leg may live.
func (w *Workspace) Open(fence legs.Fence, hold []*os.File) (err error) {
	m := w.base.Manifest
	c := legs.Config{
		Rules: w.rules, Fence: fence, Scratch: w.base.Scratch, Room: w.Name, Hold: hold,
		Users: w.base.Users.others(), Services: len(m.Services) > 0,
		Writable: m.Writable, Sockets: m.Sockets, ShortTemp: true, ReadsProc: w.readsProc(), Disposable: w.base.Disposable, OpenNetwork: w.base.OpenNetwork,
		RouteEnv: func(route legs.Route, getenv func(string) string) []string {
			return w.Sandbox.Env(route == legs.Original, getenv)
		},
	}
	if w.traits = fence.Traits(); w.traits.HasLayer {
		w.planLayer(&c)
	} else {
		w.planRealState(&c)
	}
	w.build = sync.OnceValue(func() error {
		w.Paths = w.newPaths()
		return w.buildSandbox()
	})
	// A seed may be large, or live, so it is not copied before the fence stands and the watch has begun.
	if !slices.ContainsFunc(m.Rewrite, func(c manifest.Rewrite) bool { return c.SeedLive || c.SeedPath != "" }) {
		c.Meanwhile = func() { _ = w.build() } // Prepare gets the error
	}
	if err := w.planRoutes(&c); err != nil {
		return err
	}
	if w.runner, err = legs.Open(c); err != nil {
		w.closeRoutes()
		return err
	}
	return w.serveGateway()
}

// Prepare makes the workspace ready for a leg, if it is not yet. It calls [Workspace.Open] if nobody has.
func (w *Workspace) Prepare(ctx context.Context, fence legs.Fence, hold []*os.File) error {
	if w.copies != nil {
		return nil
	}
	if w.runner == nil {
		if err := w.Open(fence, hold); err != nil {
			return err
		}
	}
	if err := w.build(); err != nil {
		return err
	}
	if err := w.listOwnFiles(); err != nil {
		return err
	}
	if err := w.takeBaseline(); err != nil {
		return err
	}
	return w.plantSeeds(ctx)
}

// Run runs one step to its end, with the errors of [legs.Runner.Run], and looks at what it changed.
func (w *Workspace) Run(ctx context.Context, step Step, stdout, stderr io.Writer) (Outcome, error) {
	if err := w.handOver(step.Command.User); err != nil {
		return Outcome{}, err
	}
	ends := w.logEnds()
	result, err := w.runner.Run(ctx, step.Command, stdout, stderr)
	w.nameHosts(result)
	outcome, unseen := w.observe(result)
	outcome.Logs = w.logTails(outcome.Changes, ends)
	return outcome, cmp.Or(err, unseen)
}

// Files returns the file system as legs see it, from its root.
func (w *Workspace) Files() fs.FS { return w.runner.Files() }

// Gaps says where the fence falls short on this host, as [legs.Runner.Gaps] does.
func (w *Workspace) Gaps(listing bool) []string {
	if w.runner == nil {
		return nil
	}
	return w.runner.Gaps(listing)
}

// Evidence returns what each constant evaluated to, if the workspace is prepared and not closed.
func (w *Workspace) Evidence() ([]rewrite.Evidence, error) {
	if w.runner == nil || w.copies == nil {
		return nil, nil
	}
	evidence, err := w.Sandbox.Evidence()
	if errors.Is(err, fs.ErrNotExist) {
		err = problem.New("keep legs from clearing $SANDBOX", "a leg removed the record of what the constants were")
	}
	return evidence, err
}

// Close takes the fence down and removes the sandbox. It may be called twice.
func (w *Workspace) Close() error {
	defer w.Wait()
	return w.Dismiss()
}

// Dismiss is Close, but the fence may still be coming down until [Workspace.Wait] returns.
func (w *Workspace) Dismiss() (err error) {
	defer w.closeRoutes()
	if runner := w.runner; runner != nil {
		w.runner = nil
		w.wait, err = runner.Dismiss()
	}
	return err
}

// Wait returns once a fence that was dismissed is gone.
func (w *Workspace) Wait() {
	if wait := w.wait; wait != nil {
		w.wait = nil
		wait()
	}
}
