package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mounts is the only place where cgroups are looked for. The fences keep legs from writing there.
const mounts = "/sys/fs/cgroup"

// own returns the folder of this process's cgroup for a controller, or "".
func own(controller string) (dir string, unified bool) {
	text, _ := os.ReadFile("/proc/self/cgroup")
	var mount, path string
	for line := range strings.Lines(string(text)) {
		switch row := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); {
		case len(row) < 3:
		case slices.Contains(strings.Split(row[1], ","), controller):
			mount, path, unified = mounts+"/"+row[1], row[2], false
		case row[1] == "" && mount == "":
			mount, path, unified = mounts, row[2], true
		}
	}
	// A container may have only the lower part of the tree mounted, so the right folder is known by what it holds.
	path += "/"
	for more := mount != ""; more; _, path, more = strings.Cut(path, "/") {
		dir = filepath.Join(mount, filepath.Clean("/"+path))
		if slices.Contains(words(dir+"/cgroup.procs"), strconv.Itoa(os.Getpid())) {
			return dir, unified
		}
	}
	return "", false
}

// Find returns those of this process's cgroups that are delegated to it. It changes nothing.
func Find() (site Site) {
	memory, memoryUnified := own("memory")
	pids, pidsUnified := own("pids")
	site.Unified = memoryUnified && pidsUnified
	usable := func(dir string, unified bool) bool { return dir != "" && unified == site.Unified && delegated(dir) }
	// Without use_hierarchy, a cgroup of version 1 would escape the limit of the one above it.
	if usable(memory, memoryUnified) && (site.Unified || number(memory+"/memory.use_hierarchy") == 1) {
		site.Memory = memory
	}
	if usable(pids, pidsUnified) {
		site.Pids = pids
	}
	return site
}

// delegated reports whether this process may make cgroups in dir. That it can is not
// enough under systemd, which takes every cgroup for its own unless it has handed it over.
func delegated(dir string) bool {
	if unix.Access(dir, unix.W_OK) != nil {
		return false
	}
	if !underSystemd(dir) {
		return true
	}
	for _, mark := range []string{"user.delegate", "trusted.delegate"} {
		var value [1]byte
		if _, err := unix.Getxattr(dir, mark, value[:]); err == nil && value[0] == '1' {
			return true
		}
	}
	// An older systemd leaves no mark, but gives the folder to the unit's user.
	var folder, parent unix.Stat_t
	return unix.Stat(dir, &folder) == nil && unix.Stat(filepath.Dir(dir), &parent) == nil &&
		folder.Uid != 0 && int(folder.Uid) == os.Geteuid() && parent.Uid != folder.Uid
}

// underSystemd goes by the names too, since a container can see the cgroups of a systemd outside it.
func underSystemd(dir string) bool {
	return unix.Access("/run/systemd/system", unix.F_OK) == nil || slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
		return slices.Contains([]string{".slice", ".scope", ".service"}, filepath.Ext(name))
	})
}

// Bounds lists the limits of this process's cgroup and of those above it, that are less than the host's memory.
func Bounds(host int64) (bounds []Bound) {
	dir, unified := own("memory")
	for ; strings.HasPrefix(dir, mounts); dir = filepath.Dir(dir) {
		if limit := number(dir + memoryLimit(unified)); 0 < limit && limit < host {
			bounds = append(bounds, Bound{limit, dir, unified})
		}
	}
	return bounds
}

func memoryLimit(unified bool) string {
	if unified {
		return "/memory.max"
	}
	return "/memory.limit_in_bytes"
}

// Used is how much of the limit is taken by what the kernel could not drop.
func (b Bound) Used() int64 {
	if b.unified {
		return total(b.dir+"/memory.stat", "anon", "shmem")
	}
	return total(b.dir+"/memory.stat", "total_rss", "total_shmem")
}
