package meter

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// SeesProcesses says that memory and processes can be measured on this system.
const SeesProcesses = true

// sum adds up some of the figures among fields such as "12 kB", in bytes. It is false if the first is missing.
func sum(fields map[string]string, names ...string) (bytes int64, ok bool) {
	for _, name := range names {
		kilobytes, _ := strconv.ParseInt(strings.TrimSuffix(fields[name], " kB"), 10, 64)
		bytes += kilobytes << 10
	}
	return bytes, fields[names[0]] != ""
}

// HostMemory returns how much memory the host has, and how much more it can give out. Both are 0 if that is not known.
func HostMemory() (total, available int64) {
	info := proc.Fields("/proc/meminfo")
	available, known := sum(info, "MemAvailable")
	if known {
		total, _ = sum(info, "MemTotal")
	}
	return total, available
}

// memory is what processes hold that the kernel could not drop. The quick figure counts
// a shared page once for each process, so above the limit the exact one is taken.
func memory(root string, pids []int, limit int64) (bytes int64) {
	quick := make([]int64, len(pids))
	for i, pid := range pids {
		quick[i], _ = sum(proc.Status(root, pid), "RssAnon", "RssShmem", "VmSwap")
		bytes += quick[i]
	}
	if bytes <= limit {
		return bytes
	}
	for i, pid := range pids {
		notify.RetryAsOwner(root, pid, func() bool {
			exact, ok := sum(proc.Fields(fmt.Sprintf("%s/proc/%d/smaps_rollup", root, pid)), "Pss_Anon", "Pss_Shmem", "SwapPss")
			if !ok { // it may have ended since
				exact, _ = sum(proc.Status(root, pid), "RssAnon", "RssShmem", "VmSwap")
			}
			bytes, quick[i] = bytes+exact-quick[i], exact
			return ok
		})
	}
	return bytes
}

// unnamed is the size of the open files that no folder lists, such as those of tmpfile(3).
func unnamed(root string, pids []int) (bytes int64) {
	counted := map[files.ID]bool{}
	for _, pid := range pids {
		folder := fmt.Sprintf("%s/proc/%d/fd/", root, pid)
		notify.RetryAsOwner(root, pid, func() bool {
			entries, err := os.ReadDir(folder)
			readable := err == nil
			for _, entry := range entries {
				var st unix.Stat_t
				readable = unix.Stat(folder+entry.Name(), &st) == nil && readable
				if id := (files.ID{Dev: st.Dev, Ino: st.Ino}); st.Mode&unix.S_IFMT == unix.S_IFREG && st.Nlink == 0 && !counted[id] {
					bytes, counted[id] = bytes+st.Blocks*512, true
				}
			}
			return readable
		})
	}
	return bytes
}
