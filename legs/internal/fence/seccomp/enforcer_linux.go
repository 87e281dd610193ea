package seccomp

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/fence/landlock"
	"github.com/legate-ci/legate/legs/internal/fence/none"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/watch"
)

// An enforcer is the warden's side of the fence.
type enforcer struct {
	none.Enforcer
	fence.MemoryFiles
	spec      fence.Spec
	protected *watch.Set
	inState   watch.Locator
	abi       int // Landlock's
	log       fence.Log
	network   reach.Network
	services  reach.Services

	views    atomic.Int32 // how many have been confined
	readsAll bool         // the listener may read any process's memory
	// sharedMemoryIsOpen reports whether legs may make files in the folder for shared memory.
	sharedMemoryIsOpen func() bool

	mu      sync.Mutex // each view has a listener of its own
	denied  map[string]fence.Write
	moves   []fence.Move
	changed tracker
	roots   []string        // those of the protected paths, once this leg has needed them
	made    map[string]bool // the FIFOs and the shared memory that legs created
}

func (Fence) Enforcer() fence.Enforcer { return &enforcer{} }

// Probe raises the fence around a throwaway thread.
func (Fence) Probe(scratch string) (bool, error) {
	e := &enforcer{}
	if err := e.Configure(fence.Spec{Scratch: scratch}, fence.Handover{}); err != nil {
		return true, err
	}
	return true, proc.OnThrowawayThread(func() error { return e.Confine(fence.View{}) })
}

func (e *enforcer) Configure(spec fence.Spec, handover fence.Handover) (err error) {
	e.services = reach.Services{Services: handover.Services, Traits: Fence{}.Traits()}
	e.spec, e.denied, e.changed, e.made = spec, map[string]fence.Write{}, newTracker(), map[string]bool{}
	e.network.Log, e.network.Spec, e.network.Services = &e.log, spec, e.services
	if e.abi, err = landlock.ABI(); err != nil {
		return err
	}
	if e.protected, err = watch.NewSet(spec.Protected); err != nil {
		return err
	}
	e.protected.CheckSparingly(true) // it is asked at every call; see [enforcer.noteNewWay]
	if e.inState, err = spec.State.Locator(); err != nil {
		return err
	}
	e.sharedMemoryIsOpen = sync.OnceValue(func() bool {
		_, overlaps := e.protected.Overlaps(sharedMemory)
		return !overlaps && unix.Access(sharedMemory, unix.W_OK) == nil
	})
	e.readsAll = proc.HasCapability(unix.CAP_SYS_PTRACE)
	return childrenAreReadable()
}

// childrenAreReadable fails if Yama keeps this process out of its children's memory.
func childrenAreReadable() error {
	text, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	scope := strings.TrimSpace(string(text))
	if scope == "3" || scope == "2" && !proc.HasCapability(unix.CAP_SYS_PTRACE) {
		return fmt.Errorf("kernel.yama.ptrace_scope is %s, so the arguments of a leg's system calls cannot be read", scope)
	}
	return nil
}

// Confine does all the work, since both Landlock's rules and the listener depend on the view.
func (e *enforcer) Confine(view fence.View) error {
	if err := proc.KeepCapabilities(proc.RootKeeps); err != nil {
		return err
	}
	rules := landlock.Rules{Folders: e.openFolders(), Files: []string{"/proc", "/dev/random", "/dev/urandom"}, ScopeSignals: true}
	rules.ScopeSockets = !view.Network && !e.spec.OpenNetwork
	if err := rules.Apply(e.abi); err != nil {
		return err
	}
	// Each view is a Landlock domain of its own, and the scope stops signals between them.
	e.views.Add(1)
	signals := reach.Signals{Log: &e.log, Services: e.services, Relay: func() bool { return e.views.Load() > 1 }}
	probe := filepath.Join(e.spec.Scratch, "seccomp-probe")
	listener := notify.Listener{
		Policies: []notify.Policy{
			e.services.Policy(), e.filePolicy(), e.bindPolicy(), e.flagsPolicy(), e.commandPolicy(append(view.OwnStubs(), e.spec.Stubs...)), e.systemPolicy(), e.ipcPolicy(),
			signals.Policy(), e.network.Policy(view), e.readablePolicy(),
		},
		Foreign: e.denyForeign,
		Failed: func(err error) {
			e.log.Difference(fence.Difference{Message: "the seccomp listener stopped, and every call that it judges failed: " + err.Error(), MayHideWrite: true})
		},
	}
	listener.Policies = slices.Insert(listener.Policies, 0, proof(probe))
	if err := listener.Install(); errors.Is(err, unix.EBUSY) {
		return errors.New("another seccomp listener, such as an outer gate's, already supervises legate")
	} else if err != nil {
		return fmt.Errorf("cannot install a seccomp listener: %w", err)
	}
	if err := unix.Unlinkat(unix.AT_FDCWD, probe, 0); !errors.Is(err, proofErrno) {
		return fmt.Errorf("the listener could not read a trial call, which ended in: %w", err)
	}
	return nil
}

// openFolders lists where Landlock lets legs write. It can only allow, and only what
// exists, so it is wider than the listener's rules for state and on a disposable machine.
func (e *enforcer) openFolders() []string {
	if e.spec.Disposable {
		return []string{"/"}
	}
	open := slices.Clone(e.spec.Writable)
	if e.spec.Home != "" {
		open = append(open, e.spec.Home)
	}
	if e.sharedMemoryIsOpen() {
		open = append(open, sharedMemory)
	}
	for _, zone := range e.spec.State.Zones {
		folder := filepath.Dir(zone.Real)
		for unix.Access(folder, unix.F_OK) != nil && folder != "/" {
			folder = filepath.Dir(folder)
		}
		open = append(open, folder)
	}
	return open
}

func (e *enforcer) Collect(func(func() error) error) (seen fence.Seen, err error) {
	e.network.Flush()
	seen = e.log.Take()
	e.mu.Lock()
	defer e.mu.Unlock()
	writes := maps.Clone(e.denied)
	for _, w := range e.changed.take() {
		writes[w.Path] = w
	}
	seen.Writes = slices.SortedFunc(maps.Values(writes), func(a, b fence.Write) int { return strings.Compare(a.Path, b.Path) })
	seen.Moves, e.moves, e.roots = e.moves, nil, nil
	clear(e.denied)
	return seen, nil
}

// Release removes the shared memory that legs left behind.
func (e *enforcer) Release(bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name := range e.made {
		if filepath.Dir(name) == sharedMemory {
			_ = tree.Remove(name) // it is litter at worst
		}
	}
	return nil
}
