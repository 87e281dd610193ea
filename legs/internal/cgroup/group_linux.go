package cgroup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

const (
	groupPrefix = "legate-leg-"
	// The ceilings are set on a group, and the leg lives in this leaf of it. So a leg that
	// mounts its cgroup afresh, in namespaces of its own, cannot reach them.
	legLeaf = "/leg"
	// mostTasks is the highest ceiling that the kernel takes.
	mostTasks = 1 << 22
	// mostBytes is as good as no ceiling, and can still be added to.
	mostBytes = 1 << 62
)

// A Group is the cgroup of one leg: under version 1, one for each controller.
type Group struct {
	unified      bool
	memory, pids string   // its folders, where it has that ceiling
	ceilings     Ceilings // as they were first set

	mu            sync.Mutex
	allowed, room int64 // the ceiling on memory is now their sum

	held []*os.File // the folders, locked so that no sweep takes them
	// Opened here, since the thread that starts the leg is behind the fence: under version 2
	// the leaf, and under version 1 the lists of threads of each leaf and of the site.
	ways, waysBack []*os.File
}

// New makes a group, outside the fence. It returns nil if none of the ceilings can be had.
func (s Site) New(ceilings Ceilings) *Group {
	if ceilings.Memory == 0 {
		s.Memory = ""
	}
	if ceilings.Tasks == 0 {
		s.Pids = ""
	}
	if s.Memory == "" && s.Pids == "" {
		return nil
	}
	for range 3 { // a sweep can take a folder between its making and its locking
		g := &Group{unified: s.Unified, ceilings: Ceilings{ceilings.Memory, min(ceilings.Tasks, mostTasks)}, allowed: ceilings.Memory}
		if g.create(s, "/"+groupPrefix+rand.Text()[:12]) == nil {
			return g
		}
		_ = g.Remove() // it holds nothing
	}
	return nil
}

func (g *Group) create(s Site, name string) error {
	for _, site := range slices.Compact([]string{s.Memory, s.Pids}) {
		if site == "" {
			continue
		}
		if err := g.makeFolder(site, site+name); err != nil {
			return err
		}
	}
	var errs []error
	if s.Pids != "" {
		g.pids = s.Pids + name
		errs = append(errs, write(g.pids+"/pids.max", strconv.FormatInt(g.ceilings.Tasks, 10)))
	}
	if s.Memory != "" {
		g.memory = s.Memory + name
		bytes := strconv.FormatInt(g.ceilings.Memory, 10)
		if errs = append(errs, write(g.memory+memoryLimit(g.unified), bytes)); g.unified {
			errs = append(errs, writeIfThere(g.memory+"/memory.swap.max", "0"))
		} else {
			errs = append(errs, writeIfThere(g.memory+"/memory.memsw.limit_in_bytes", bytes))
			// A group inherits the choice to hang rather than kill.
			if total(g.memory+"/memory.oom_control", "oom_kill_disable") != 0 {
				errs = append(errs, write(g.memory+"/memory.oom_control", "0"))
			}
		}
	}
	return errors.Join(errs...)
}

func (g *Group) makeFolder(site, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	held, err := lock(dir)
	if err != nil {
		return errors.Join(err, remove(dir))
	}
	g.held = append(g.held, held)
	if err := os.Mkdir(dir+legLeaf, 0o755); err != nil {
		return err
	}
	open := func(list *[]*os.File, path string, flag int) error {
		f, err := os.OpenFile(path, flag, 0)
		if err == nil {
			*list = append(*list, f)
		}
		return err
	}
	if g.unified {
		return open(&g.ways, dir+legLeaf, os.O_RDONLY)
	}
	return errors.Join(open(&g.ways, dir+legLeaf+"/tasks", os.O_WRONLY), open(&g.waysBack, site+"/tasks", os.O_WRONLY))
}

// lock opens a group's folder and locks it, unless its warden has.
func lock(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if locked, err := files.TryLock(f, files.Exclusive); !locked {
		return nil, errors.Join(cmp.Or(err, fs.ErrExist), f.Close())
	}
	return f, nil
}

// Start calls start, which creates a process with attr, so that the process is born in the
// group. If the kernel will not have that, it is born outside. The calling thread must be locked.
func (g *Group) Start(attr *syscall.SysProcAttr, start func() error) error {
	if g.unified {
		if attr.UseCgroupFD, attr.CgroupFD = true, int(g.ways[0].Fd()); start() == nil {
			return nil
		}
		attr.UseCgroupFD = false // a filter may forbid clone3; if the fault is the command's, it comes again
		return start()
	}
	// Version 1 lets one thread step in, and out again. Memory is charged, and a victim
	// is chosen, by a process's first thread, which this is not.
	step := func(lists []*os.File) {
		for _, list := range lists {
			_, _ = unix.Write(int(list.Fd()), []byte("0")) // a thread that stays in makes Remove fail
		}
	}
	step(g.ways)
	defer step(g.waysBack)
	return start()
}

// Admits reports whether the kernel lets a process be born in the group. The one that it tries has no program to run.
func (g *Group) Admits() bool {
	if !g.unified {
		return true
	}
	_, err := proc.Start("", nil, nil, "", nil, &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(g.ways[0].Fd())})
	return errors.Is(err, unix.ENOENT)
}

// SetMemory raises the ceiling on memory, or with 0 lifts it. It is called outside the fence, on any thread.
func (g *Group) SetMemory(bytes int64) {
	if g.memory == "" {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allowed = cmp.Or(bytes, mostBytes)
	_ = writeIfThere(g.memory+"/memory.swap.max", strconv.FormatInt(g.allowed, 10)) // files may go to swap, as they would have
	g.raise()
}

// MakeRoom raises the ceiling on memory by what the kernel itself holds for the leg, such as stacks and
// inodes, which no limit counts; and by as much again, to last until the next call. It is called outside the fence.
func (g *Group) MakeRoom() {
	if g.memory == "" {
		return
	}
	var held int64
	if g.unified {
		held = total(g.memory+"/memory.stat", "slab", "kernel_stack", "pagetables", "sock")
	} else {
		held = number(g.memory + "/memory.kmem.usage_in_bytes")
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if 2*held > g.room {
		g.room = 2 * held
		g.raise()
	}
}

// raise writes the ceiling, in the order that version 1 demands. If a write fails, Hit says what came of it.
func (g *Group) raise() {
	value := strconv.FormatInt(g.allowed+g.room, 10)
	_ = writeIfThere(g.memory+"/memory.memsw.limit_in_bytes", value)
	_ = write(g.memory+memoryLimit(g.unified), value)
}

// Hit returns the ceilings, as first set, at which the kernel has killed a process or refused one.
// It is called outside the fence.
func (g *Group) Hit() (hit Ceilings) {
	if g.memory != "" && g.ranOut() {
		hit.Memory = g.ceilings.Memory
	}
	if g.pids != "" && g.refused() {
		hit.Tasks = g.ceilings.Tasks
	}
	return hit
}

// refused leaves out a refusal at another limit, such as a container's, if the kernel keeps a peak to tell it by.
func (g *Group) refused() bool {
	// Which of the two counts a refusal depends on the kernel.
	if total(g.pids+"/pids.events", "max")+total(g.pids+legLeaf+"/pids.events", "max") == 0 {
		return false
	}
	peak := number(g.pids + "/pids.peak")
	return peak == 0 || peak >= g.ceilings.Tasks
}

// ranOut leaves out a kill for want of the host's memory, which is not the ceiling's doing.
func (g *Group) ranOut() bool {
	if g.unified {
		return total(g.memory+"/memory.events", "oom") > 0
	}
	if total(g.memory+legLeaf+"/memory.oom_control", "oom_kill") == 0 {
		return false
	}
	const margin = 1 << 20 // the charge that failed may have been for several pages
	peak := max(number(g.memory+"/memory.max_usage_in_bytes"), number(g.memory+"/memory.memsw.max_usage_in_bytes"))
	return peak >= g.ceilings.Memory-margin
}

// Remove deletes the group, outside the fence, once its processes are dead.
func (g *Group) Remove() (err error) {
	for _, folder := range g.held {
		if failed := whileBusy(patience, func() error { return remove(folder.Name()) }); failed != nil {
			err = fmt.Errorf("its cgroup could not be removed: %w", failed)
		}
	}
	for _, f := range slices.Concat(g.ways, g.waysBack, g.held) {
		_ = f.Close()
	}
	return err
}
