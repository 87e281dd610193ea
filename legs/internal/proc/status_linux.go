package proc

import (
	"os"
	"strconv"
	"strings"
)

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
