package stub

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

var interpreters = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(sh|[bd]?ash|[kz]sh|python|perl|ruby|node|php)[0-9.]*$`)
})

// IsInterpreter reports whether a program is one of the common ones that run a script given as an argument.
func IsInterpreter(program string) bool { return interpreters().MatchString(filepath.Base(program)) }

// Script returns the file that such a program would run with these arguments. It is
// empty if an option says that what follows is code or a module.
func Script(program string, args []string) string {
	withValue := []string{"-W", "-X", "-I", "-r"}
	if name := filepath.Base(program); strings.HasPrefix(name, "python") {
		withValue = withValue[:2]
	} else if strings.Contains(name, "sh") {
		withValue = nil
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-c" || arg == "-m":
			return ""
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return arg
		case slices.Contains(withValue, arg), withValue == nil && strings.HasSuffix(strings.ToLower(arg), "o"): // as in -euo pipefail
			i++
		}
	}
	return ""
}

// Shebang returns the program that the kernel would start to run a file, if its first line names one.
func Shebang(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	var head [256]byte // as much as the kernel reads
	n, _ := f.Read(head[:])
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	if rest, ok := strings.CutPrefix(line, "#!"); ok && len(strings.Fields(rest)) > 0 {
		return strings.Fields(rest)[0]
	}
	return ""
}
