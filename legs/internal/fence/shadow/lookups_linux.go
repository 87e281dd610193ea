package shadow

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/stub"
)

// processLookups is the policy that notes a leg's looking for a process of the host's
// in any way but a signal. The view's /proc lacks those, so the leg is told that there is none.
func (w *World) processLookups() notify.Policy {
	calls := notify.Named("execve")
	for _, name := range []string{"pidfd_open", "getpgid", "getsid"} {
		calls = append(calls, notify.Match{Name: name, Outside: pidRange{0, 1}})
	}
	if w.plan.ReadsProc {
		const workingFolder = uint32(unix.AT_FDCWD & 0xffffffff)
		calls = append(calls, notify.Named("stat", "lstat", "access", "open", "readlink")...)
		for _, name := range []string{"newfstatat", "fstatat", "statx", "faccessat", "faccessat2", "openat", "readlinkat"} {
			calls = append(calls, notify.Match{Name: name, Equals: workingFolder})
		}
	}
	return notify.Policy{Calls: calls, Decide: func(call *notify.Call) notify.Answer {
		switch call.Name {
		case "execve":
			w.hearProgram(call)
		case "pidfd_open", "getpgid", "getsid":
			w.missProcess(strconv.Itoa(int(int32(call.Args[0]))))
		case "stat", "lstat", "access", "open", "readlink":
			w.hearProc(call, call.Args[0])
		default:
			w.hearProc(call, call.Args[1])
		}
		return notify.Continue
	}}
}

func (w *World) hearProc(call *notify.Call, address uint64) {
	name, _ := call.Text(address)
	if rest, ok := strings.CutPrefix(path.Clean(name), "/proc/"); ok {
		number, _, _ := strings.Cut(rest, "/")
		w.missProcess(number)
	}
}

// missProcess notes a difference if the host has a process of this number and the view has none.
func (w *World) missProcess(number string) {
	pid, _ := strconv.Atoi(number)
	if _, err := os.Lstat(w.root + "/proc/" + number); err == nil {
		return
	}
	if name := proc.Status("", pid)["Name"]; name != "" {
		w.log.Difference(fence.Difference{
			Path: "/proc/" + number, Message: name + " runs on the host, and a leg sees only its own processes; kill -0 tells the truth",
		})
	}
}

// hearProgram notes the start of a program that will search /proc for what the host runs.
func (w *World) hearProgram(call *notify.Call) {
	file, _ := call.Text(call.Args[0])
	if !searchesProc(file) {
		return
	}
	if p, err := call.Resolve(unix.AT_FDCWD, file, false); err == nil && p.Exists() && !stub.Is(w.root+p.Name) {
		if argv := call.Argv(call.Args[1]); len(argv) > 0 {
			w.hearSearch(path.Base(file), argv[1:])
		}
	}
}

// Starting does the same for a leg's own command, whose start the listener does not hear.
func (w *World) Starting(cmd proc.Command, outside func(func() error) error) {
	if !searchesProc(cmd.Argv[0]) {
		return
	}
	searched, _ := proc.Getenv(cmd.Env, "PATH")
	if file, found := proc.Find(cmd.Argv[0], searched, cmd.Dir); found && !stub.Is(file) {
		_ = outside(func() error { w.hearSearch(path.Base(file), cmd.Argv[1:]); return nil })
	}
}

func searchesProc(file string) bool {
	return slices.Contains([]string{"ps", "pgrep", "pkill", "pidof", "killall"}, path.Base(file))
}

func (w *World) hearSearch(program string, words []string) {
	if program == "ps" {
		w.hearPs(words)
	} else if name := hostMatch(program, words); name != "" {
		w.log.Difference(fence.Difference{Message: program + " would have found " + name + " on the host, and a leg sees only its own processes; stub it"})
	}
}

// hearPs takes ps to ask about the processes whose numbers it is given, or with none, about all.
func (w *World) hearPs(words []string) {
	numbers := strings.FieldsFunc(strings.Join(words, " "), func(r rune) bool { return r < '0' || r > '9' })
	for _, number := range numbers {
		w.missProcess(number)
	}
	if len(numbers) == 0 && len(words) > 0 {
		w.log.Difference(fence.Difference{Message: "ps listed only the leg's own processes, and not the host's; stub it"})
	}
}

// hostMatch names a process of the host's that a search with these arguments may find.
func hostMatch(program string, words []string) string {
	patterns := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(patterns) == 0 {
		return ""
	}
	text, source := patterns[len(patterns)-1], "/comm"
	if program == "pidof" || program == "killall" {
		const longestName = 15
		for i, name := range patterns {
			name = path.Base(name)
			patterns[i] = regexp.QuoteMeta(name[:min(len(name), longestName)])
		}
		text = "^(" + strings.Join(patterns, "|") + ")$"
	} else if slices.ContainsFunc(words, regexp.MustCompile(`^(--full|-[a-z]*f[a-z]*)$`).MatchString) {
		source = "/cmdline"
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return ""
	}
	for _, pid := range proc.PIDs("") {
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + source)
		if !pattern.MatchString(strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))) {
			continue
		}
		// The host's /proc shows the legs too.
		if status := proc.Status("", pid); status != nil && !sharesNamespace(pid) {
			return status["Name"]
		}
	}
	return ""
}

// sharesNamespace reports whether a process, by the host's number, is in the legs' namespace.
func sharesNamespace(pid int) bool {
	own, _ := os.Readlink("/proc/self/ns/pid")
	theirs, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/pid")
	return theirs == own
}
