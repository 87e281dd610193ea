package cgroup

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
)

// selfLeaf holds legate's own processes while their cgroup is vacated.
const selfLeaf = "/legate-self"

// claims are counted for the whole process, which has one cgroup however many gates it runs.
var claims struct {
	sync.Mutex
	count int
	site  Site
}

// Claim readies this process's cgroup for groups, and removes those of dead runs.
// The last release puts it back as it was.
func Claim() (site Site, release func()) {
	claims.Lock()
	defer claims.Unlock()
	if claims.count++; claims.count == 1 {
		if claims.site = Find(); claims.site.Unified {
			claims.site = claims.site.handDown()
		}
		claims.site.sweep(0)
	}
	return claims.site, func() {
		claims.Lock()
		defer claims.Unlock()
		if claims.count--; claims.count == 0 {
			claims.site.Restore()
		}
	}
}

// handDown returns the part of a site of version 2 whose controllers reach the cgroups below it.
func (s Site) handDown() Site {
	dir := cmp.Or(s.Memory, s.Pids)
	if dir == "" {
		return Site{}
	}
	if len(words(dir+"/cgroup.subtree_control")) == 0 {
		return s.only(words(dir + "/cgroup.controllers")).vacate()
	}
	if unix.Access(dir+"/cgroup.type", unix.F_OK) == nil {
		return Site{} // someone else has arranged it; only the root, which has no type, is usable as it is
	}
	return s.only(words(dir + "/cgroup.subtree_control"))
}

// only leaves out of a site the controllers that are not listed.
func (s Site) only(controllers []string) Site {
	if !slices.Contains(controllers, "memory") {
		s.Memory = ""
	}
	if !slices.Contains(controllers, "pids") {
		s.Pids = ""
	}
	return s
}

// control turns the site's controllers on, with "+", or off, with "-".
func (s Site) control(sign string) error {
	var changes []string
	if s.Memory != "" {
		changes = append(changes, sign+"memory")
	}
	if s.Pids != "" {
		changes = append(changes, sign+"pids")
	}
	return write(cmp.Or(s.Memory, s.Pids)+"/cgroup.subtree_control", strings.Join(changes, " "))
}

// vacate moves legate's processes to a leaf and turns the controllers on, if the cgroup holds no others.
func (s Site) vacate() Site {
	dir := cmp.Or(s.Memory, s.Pids)
	if dir == "" || slices.ContainsFunc(words(dir+"/cgroup.procs"), isForeign) || os.Mkdir(dir+selfLeaf, 0o755) != nil {
		return Site{}
	}
	s.Vacated = true
	err := whileBusy(patience, func() error { // a process may be born meanwhile
		pids := words(dir + "/cgroup.procs")
		if slices.ContainsFunc(pids, isForeign) {
			return fs.ErrExist
		}
		return cmp.Or(move(pids, dir+selfLeaf), s.control("+"))
	})
	if err != nil {
		s.Restore()
		return Site{}
	}
	return s
}

// isForeign reports whether a process lives, and is neither this one nor below it.
func isForeign(listed string) bool {
	pid, _ := strconv.Atoi(listed) // 0 for one in another namespace
	first := pid
	for pid > 0 && pid != os.Getpid() {
		pid, _ = strconv.Atoi(proc.Status("", pid)["PPid"])
	}
	return pid == 0 && (first == 0 || !errors.Is(unix.Kill(first, 0), unix.ESRCH))
}

func move(pids []string, to string) error {
	for _, pid := range pids {
		if err := write(to+"/cgroup.procs", pid); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return nil
}

// Restore undoes the vacating of a cgroup. A warden calls it if legate was killed.
func (s Site) Restore() {
	if dir := cmp.Or(s.Memory, s.Pids); s.Vacated && s.control("-") == nil {
		_ = whileBusy(patience, func() error { // an empty leaf that stays is litter at worst
			return cmp.Or(move(words(dir+selfLeaf+"/cgroup.procs"), dir), remove(dir+selfLeaf))
		})
	}
}

// Sweep removes the groups whose wardens are dead, unless processes live on in them.
func (s Site) Sweep() { s.sweep(patience) }

func (s Site) sweep(wait time.Duration) {
	for _, dir := range slices.Compact([]string{s.Memory, s.Pids}) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), groupPrefix) {
				continue
			}
			if held, err := lock(dir + "/" + entry.Name()); err == nil {
				_ = whileBusy(wait, func() error { return remove(held.Name()) }) // the next sweep tries again
				_ = held.Close()
			}
		}
	}
}
