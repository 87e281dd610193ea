package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// PIDs lists the processes that show under /proc. root is as for [Status].
func PIDs(root string) (pids []int) {
	for _, name := range namesIn(root + "/proc") {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Descriptors lists the links under /proc to a process's open files. root is as for [Status].
func Descriptors(root string, pid int) []string {
	dir := root + "/proc/" + strconv.Itoa(pid) + "/fd/"
	links := namesIn(dir)
	for i := range links {
		links[i] = dir + links[i]
	}
	return links
}

// OpenToRead lists those of a process's [Descriptors] that have the named file open, and not for writing.
func OpenToRead(root string, pid int, name string) []string {
	return slices.DeleteFunc(Descriptors(root, pid), func(link string) bool {
		if target, _ := os.Readlink(link); target != name {
			return true
		}
		info, err := os.Lstat(link) // its mode shows how the file is open
		return err != nil || info.Mode()&0o200 != 0
	})
}

// namesIn lists as much of a folder under /proc as can be read: a process may end at any time.
func namesIn(dir string) []string {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return names
}

// Status returns the fields of a process's status file, or nil if there is no such
// process. root is the folder that holds the /proc to ask, or "" for this thread's own.
func Status(root string, pid int) map[string]string {
	return Fields(root + "/proc/" + strconv.Itoa(pid) + "/status")
}

// Fields reads a file of "Name: value" lines. It is nil if the file cannot be read.
func Fields(path string) map[string]string {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields
}
