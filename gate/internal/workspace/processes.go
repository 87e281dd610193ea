package workspace

import (
	"regexp"
	"slices"
	"sync"
)

// procFolder finds /proc where a process's number may follow, as in /proc/$pid,
// "/proc/%d" and join("/proc", pid), and not in /proc/self or /proc/meminfo. It also
// finds two well-known tools that look there for their callers.
var procFolder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/proc(["']|/([^a-z$]|\$[^$]|$))|psutil|start-stop-daemon`)
})

// readsProc reports whether the subject or a leg seems to look for a process under /proc.
func (w *Workspace) readsProc() bool {
	for _, file := range w.Sandbox.Files() {
		if procFolder().Match(file.Data) {
			return true
		}
	}
	for _, leg := range w.base.Manifest.Legs {
		if slices.ContainsFunc(append([]string{leg.Shell, leg.Import}, leg.Argv...), procFolder().MatchString) {
			return true
		}
	}
	return false
}
