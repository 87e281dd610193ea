package legs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/meter"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/rootfs"
	"github.com/legate-ci/legate/legs/internal/stub"
	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/legs/internal/warden"
	"github.com/legate-ci/legate/watch"
)

// A Config describes a [Runner]. All paths are absolute.
type Config struct {
	Rules
	Fence Fence

	// Scratch and Room name the folder, [Scratch.Room], that Open creates and
	// that legs really write. The folders of the Rules lie in it; the caller
	// creates them before the first leg.
	Scratch *Scratch
	Room    string

	// Writable are other paths, which must exist, that legs really write.
	Writable []string
	// RouteEnv may add to the environment that a leg has on a route.
	RouteEnv func(route Route, getenv func(name string) string) []string
	// Users are the numbers of the users, other than the caller, that legs run as.
	Users []int
	// Services readies the runner for [Runner.Start].
	Services bool
	// Hold are files that stay open, with their locks, until every leg is
	// dead, even if this process is killed.
	Hold []*os.File
	// Meanwhile, if set, is called while Open waits for the fence. That folder then
	// exists; if the fence fails, it is removed with all that was put in it.
	Meanwhile func()

	// ShortTemp has legs reach TempDir by one of [Scratch.Shortcuts].
	ShortTemp bool

	// The rest matters only to a fence with the [Traits] to honour it.

	// Sockets are the host's sockets that legs may reach.
	Sockets []string
	// Copies maps files to the rewritten copies that stand in their place on
	// every route but Original.
	Copies map[string]string
	// Authority is a PEM certificate for legs to trust. It readies the runner for [Leg.Routing].
	Authority []byte
	// Anchors are further paths that legs are expected to write.
	Anchors []string
	// Mirror is the folder in the sandbox below which each path stands for the host's of
	// the same name. Renames and free space there are as on the host.
	Mirror string
	// Survey has the protected paths searched for [Runner.Gaps], which takes a walk of them.
	Survey bool
	// ReadsProc says that legs may look for a process under /proc. Where they cannot see the
	// host's, that is then a difference. It slows every look at a file.
	ReadsProc bool
	// Ports are ports of this process on loopback that legs may connect to.
	Ports []int
	// OpenNetwork lets legs reach every server and socket, under a fence with no layer.
	OpenNetwork bool
	// State is what legs really write under a fence with no layer. Those writes are listed.
	State watch.Extent
	// Disposable does the same for every path that is not protected.
	Disposable bool
}

// A Runner runs legs one at a time, in one sandbox, behind one fence.
type Runner struct {
	config       Config
	traits       Traits
	home         string // the folder that legs really write
	stubs        stub.Folder
	serviceStubs stub.Folder   // the same again, so that a service's call is never taken for a leg's
	covers       []fence.Cover // the real commands that stubs stand for
	warden       *warden.Warden
	reserve      *meter.Reserve
	cgroups      claim
	layered      fs.FS // the legs' view, once it differs from the host's

	link     string // a short path to the sandbox, if there is one
	admitted bool   // other users have been let in
}

// ErrLost means that legs can no longer be supervised: what the last one did
// is unknown, and the runner is of no further use.
var ErrLost = warden.ErrLost

// Open builds the fence and proves it with a write. If that fails the error is
// a [*FenceError]: a weaker fence is never taken in its place.
func Open(config Config) (*Runner, error) {
	if config.Protected == nil || config.Scratch == nil {
		return nil, errors.New("a runner needs the protected paths and a scratch folder")
	}
	if !slices.Contains(Fences(), config.Fence) {
		return nil, fmt.Errorf("there is no fence named %q", config.Fence)
	}
	r := &Runner{config: config, traits: config.Fence.Traits(), home: config.Scratch.Room(config.Room)}
	r.stubs = stub.Folder{Root: r.home, Dir: config.Scratch.StubDir(config.Room), Common: stubRules(config.Stubs), View: r.Files}
	r.serviceStubs = stub.Folder{Root: r.home, Dir: r.stubs.Dir + "/services", Common: r.stubs.Common, View: r.Files}
	for _, path := range append([]string{config.Scratch.dir}, config.Writable...) {
		if protected, ok := config.Protected.Overlaps(path); ok {
			return nil, fmt.Errorf("legs would really write %s, which overlaps the protected path %s", path, protected)
		}
	}
	if err := os.Mkdir(r.home, 0o700); err != nil {
		return nil, err
	}
	r.reserve = r.newReserve()
	if err := r.start(); err != nil {
		r.stubs.Close()
		return nil, errors.Join(err, tree.Remove(r.fenceDir()), tree.Remove(r.home))
	}
	return r, nil
}

// fenceDir is where the fence may keep files of its own.
func (r *Runner) fenceDir() string { return r.home + ".fence" }

func (r *Runner) start() error {
	if err := r.stubs.Write(nil, nil); err != nil {
		return err
	}
	spec, err := r.spec()
	if err != nil {
		return err
	}
	spec.Gateway = r.config.Authority != nil
	if spec.Bundles, err = r.writeBundles(); err != nil {
		return err
	}
	if r.warden, err = r.config.Scratch.warden(r.config.Fence); err == nil {
		await := r.warden.SetUp(spec, r.config.Scratch.keep, append(slices.Clip(r.config.Hold), r.config.Scratch.inUse))
		if r.config.Meanwhile != nil {
			r.config.Meanwhile()
		}
		if err = await(); err != nil {
			r.warden.Close()
		}
	}
	if err != nil && r.traits.HoldsContent {
		return &FenceError{r.config.Fence, err}
	}
	return err
}

// Run applies the rules to a leg and runs it. It returns when the leg and all
// that it started are dead.
//
// A refused leg never starts, and its error is a [*Refusal]. With any other
// error the leg has no verdict, but the result holds what is known of it.
func (r *Runner) Run(ctx context.Context, leg Leg, stdout, stderr io.Writer) (Result, error) {
	return r.run(ctx, "", leg, stdout, stderr)
}

// run is the one way to the warden. With a service's name, it does not wait for the command to end.
func (r *Runner) run(ctx context.Context, service string, leg Leg, stdout, stderr io.Writer) (Result, error) {
	launch, err := r.config.routeIn(r.layered, leg)
	result := Result{Launch: launch, Exit: -1}
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return result, err
	}
	dir, stubs := cmp.Or(leg.Dir, r.config.Dir), &r.stubs
	if service != "" {
		stubs = &r.serviceStubs
	}
	cmd := proc.Command{
		Argv: launch.Argv, Env: r.environment(leg, launch.Route, dir, stubs), Dir: dir, Stdin: leg.Stdin,
		Timeout: cmp.Or(leg.Timeout, defaultTimeout), Linger: leg.Linger, MaxOutput: MaxOutput, User: leg.User.credential(),
	}
	view := r.view(leg, launch.Route)
	if err = r.admitOthers(leg); err == nil {
		err = r.beginStubs(stubs, leg, &cmd, &view)
	}
	if err != nil {
		return result, err
	}
	if r.config.Authority != nil {
		r.warden.Route(leg.routing(service != ""))
	}
	ctx, ranShort := r.keepReserve(ctx)
	job := warden.Job{Command: cmd, View: view, Limits: meter.Limits(leg.Limits), Site: r.cgroups.siteFor(leg.Limits), Network: leg.Network, Service: service}
	outcome, err := r.warden.Run(ctx, job, stdout, stderr)
	full := ranShort()
	if full == nil && outcome.Full { // between two readings
		full = fmt.Errorf("%w: its writes filled the layer; make room, or set TMPDIR to a larger disk", ErrHostFull)
	}
	if errors.Is(err, ErrLost) {
		proc.KillMarked(r.config.mark())
		r.cgroups.site.Sweep()
		_, _ = r.stubs.Collect() // which ends their reading
		return result, err
	}
	r.note(&result, outcome)
	stubErr := collectStubs(&r.stubs, &result)
	return result, cmp.Or(full, err, noVerdict(ctx, outcome.Exit), stubErr)
}

// note fills in a result from what the warden says.
func (r *Runner) note(result *Result, outcome warden.Outcome) {
	if result.Exceeded = Excess(outcome.Exceeded); outcome.Duration > 0 {
		result.Exit = outcome.Code
	}
	result.Signal, result.TimedOut = outcome.Signal, outcome.Cause == proc.TimedOut
	result.Duration, result.Killed, result.KilledNames = outcome.Duration, len(outcome.Killed), outcome.Killed
	for _, w := range outcome.Writes {
		result.Writes, r.layered = append(result.Writes, Write(w)), r.warden.View()
	}
	for _, m := range outcome.Moves {
		result.Moves = append(result.Moves, Move(m))
	}
	result.Effects, result.EffectsOmitted, result.Differences = fromLog(outcome.Seen)
	result.noteServices(outcome)
}

func fromLog(seen fence.Seen) (effects []Effect, omitted int, differences []Difference) {
	for _, e := range seen.Effects {
		effects = append(effects, Effect(e))
	}
	for _, d := range seen.Differences {
		differences = append(differences, Difference(d))
	}
	return effects, seen.EffectsOmitted, differences
}

// noVerdict says why the way that a process ended tells nothing about it.
func noVerdict(ctx context.Context, exit proc.Exit) error {
	switch {
	case exit.Survivors > 0:
		return fmt.Errorf("%d of its processes could not be killed, and may still write", exit.Survivors)
	case exit.Cause == proc.TooMuchOutput:
		return fmt.Errorf("it printed more than %d MiB on one stream, which is the limit", MaxOutput>>20)
	case exit.Cause == proc.Stopped:
		return cmp.Or(context.Cause(ctx), context.Canceled)
	}
	return nil
}

// Files returns the file system as legs see it, from its root.
func (r *Runner) Files() fs.FS {
	if view := r.warden.View(); view != nil {
		return view
	}
	return rootfs.Host{}
}

// Gaps says, for people, where the fence falls short on this host.
// If listing matters, it includes where [Result.Writes] may.
func (r *Runner) Gaps(listing bool) (notes []string) {
	for _, gap := range r.warden.Gaps {
		if listing || !gap.OnlyListing {
			notes = append(notes, gap.Note)
		}
	}
	return notes
}

// Close takes the fence down, and removes the runner's folder unless the scratch is kept.
func (r *Runner) Close() error {
	wait, err := r.Dismiss()
	wait()
	return err
}

// Dismiss is Close, but leaves it to the caller to wait while the kernel takes the fence down.
func (r *Runner) Dismiss() (wait func(), err error) {
	r.stubs.Close()
	if r.config.Services {
		_, _ = r.StopServices() // a caller who cares how they end has stopped them
		r.serviceStubs.Close()
	}
	awaitWarden := r.warden.Dismiss() // its legs have been killed, so no removal need wait for it
	wait = func() {
		awaitWarden()
		r.cgroups.close()
	}
	removed := make(chan error)
	go func() { removed <- tree.Remove(r.fenceDir()) }()
	if r.config.Scratch.keep {
		return wait, <-removed
	}
	return wait, errors.Join(tree.Remove(r.home), <-removed)
}
