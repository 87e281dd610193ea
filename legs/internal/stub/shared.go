package stub

import (
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A stub cannot tell a function that is piped to from a loop that will read on. So a pipe that it
// shares with its caller is held, and drained only once no process of the leg can read it any more.

const (
	// A held pipe that brings less than leastFlow in each flowTime is closed: its
	// writer may be one like tail -f, which waits to be told that no one listens.
	leastFlow = 64 << 10
	flowTime  = 2 * time.Second
)

// drainLater takes over fd, the pipe with this name under /proc, which the process caller reads too.
func (in *inbox) drainLater(leg *session, caller, pipe string, fd int) {
	if _, held := in.held.LoadOrStore(pipe, true); held {
		_ = unix.Close(fd)
		return
	}
	in.routines.Go(func() {
		defer in.held.Delete(pipe)
		defer unix.Close(fd)
		for reader := "proc/" + caller + "/fd/0"; reader != ""; reader = in.readerOf(pipe) {
			for in.reads(reader, pipe) {
				if leg != in.leg.Load() || !hasWriter(fd) {
					return
				}
				time.Sleep(patience / 10)
			}
		}
		buffer := make([]byte, leastFlow)
		for total, due := int64(0), time.Now().Add(flowTime); leg == in.leg.Load() && leg.allows(total) && time.Now().Before(due); {
			if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(patience.Milliseconds())); ready <= 0 {
				continue
			}
			n, err := unix.Read(fd, buffer)
			if n == 0 && err == nil {
				return
			}
			if total += int64(max(n, 0)); total%leastFlow < int64(n) {
				due = time.Now().Add(flowTime)
			}
		}
	})
}

func hasWriter(fd int) bool {
	state := []unix.PollFd{{Fd: int32(fd)}}
	_, _ = unix.Poll(state, 0) // it is asked again
	return state[0].Revents&unix.POLLHUP == 0
}

// readerOf returns the link under /proc by which a process other than this one can read a pipe, or "".
func (in *inbox) readerOf(pipe string) string {
	seen := map[string]bool{strconv.Itoa(os.Getpid()): true}
	// The list is read again, since a reader may have left the pipe to a child meanwhile.
	for range 2 {
		processes, _ := fs.ReadDir(in.view(), "proc")
		for _, process := range processes {
			if _, err := strconv.Atoi(process.Name()); err != nil || seen[process.Name()] {
				continue
			}
			seen[process.Name()] = true
			dir := "proc/" + process.Name() + "/fd"
			links, _ := fs.ReadDir(in.view(), dir)
			for _, link := range links {
				if name := dir + "/" + link.Name(); in.reads(name, pipe) {
					return name
				}
			}
		}
	}
	return ""
}

// reads reports whether a link under /proc is to the reading end of a pipe. The link's mode says which end it is.
func (in *inbox) reads(link, pipe string) bool {
	if target, _ := fs.ReadLink(in.view(), link); target != pipe {
		return false
	}
	info, err := fs.Lstat(in.view(), link)
	return err == nil && info.Mode()&0o400 != 0
}
