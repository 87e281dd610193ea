package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const adoptsOrphans = true

// ownDescriptors lists this process's open files. A small container may have no /dev/fd.
const ownDescriptors = "/proc/self/fd"

// AdoptOrphans makes this process the parent of every descendant that loses
// its own, so that neither setsid nor a double fork gets away.
func AdoptOrphans() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// Self is a path that runs this very program, even after its file is replaced.
func Self() (string, error) { return "/proc/self/exe", nil }

func pipe() (r, w int, err error) {
	var p [2]int
	err = unix.Pipe2(p[:], unix.O_CLOEXEC)
	return p[0], p[1], err
}

func ownPipe(fd int, u *syscall.Credential) error { return unix.Fchown(fd, int(u.Uid), int(u.Gid)) }

func childAttr(exitFD *int, reaper bool) *syscall.SysProcAttr {
	// A new session takes the terminal away. A reaper has none, and its children are spared the cost.
	attr := &syscall.SysProcAttr{PidFD: exitFD, Setsid: !reaper}
	if reaper {
		// It fires when the starting thread ends; a reaper's threads never do.
		attr.Pdeathsig = syscall.SIGKILL
	}
	return attr
}

// processes lists the numbers in /proc, if they are this namespace's numbers.
func processes() []int {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	return PIDs("")
}

// descendants lists what lives below a process, but for the spared and what is below them.
func descendants(ancestor int, spared []int) []relative {
	children := map[int][]relative{}
	for _, pid := range processes() {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		// The fields after the command's name, which may itself hold ") ".
		end := bytes.LastIndexByte(stat, ')')
		fields := strings.Fields(string(stat[end+1:]))
		const state, parent, threads = 0, 1, 17
		// A process whose first thread alone has ended also shows as a zombie.
		if len(fields) > threads && (fields[state] != "Z" || fields[threads] != "1") && !slices.Contains(spared, pid) {
			ppid, _ := strconv.Atoi(fields[parent])
			children[ppid] = append(children[ppid], relative{pid: pid, name: string(stat[bytes.IndexByte(stat, '(')+1 : end])})
		}
	}
	var family []relative
	adopt := func(parent int, ours bool) {
		for _, child := range children[parent] {
			family = append(family, relative{child.pid, child.name, ours})
		}
		delete(children, parent)
	}
	adopt(ancestor, true)
	for i := 0; i < len(family); i++ {
		adopt(family[i].pid, false)
	}
	return family
}

// KillMarked kills the processes that have the entry mark in their environment.
// It is the last resort, for when their reaper was itself killed.
func KillMarked(mark string) {
	// One pass can miss a process that forks, or starts a program, while it is made.
	const enough = 3
	for quiet, giveUp := 0, time.Now().Add(killPatience); quiet < enough && time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
		quiet++
		for _, pid := range processes() {
			dir := "/proc/" + strconv.Itoa(pid)
			env, err := os.ReadFile(dir + "/environ")
			marked := slices.Contains(strings.Split(string(env), "\x00"), mark)
			if marked && syscall.Kill(pid, syscall.SIGKILL) == nil || err == nil && len(env) == 0 && isInExec(dir) {
				quiet = 0
			}
		}
	}
}

// isInExec reports whether a process has a new program, and not yet its arguments and environment.
func isInExec(dir string) bool {
	args, _ := os.ReadFile(dir + "/cmdline")
	_, err := os.Readlink(dir + "/exe") // the dead and the kernel's own threads have none
	return len(args) == 0 && err == nil
}

func onMainThread() bool { return unix.Gettid() == unix.Getpid() }
