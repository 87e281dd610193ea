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

// An Exec is the start of a program. What the program takes itself for may hang on
// any of its names: busybox, for one, starts its shell as /proc/self/exe, with "sh" in Argv[0].
type Exec struct {
	Path string // as it was given
	Real string // with its links resolved
	Argv []string
}

func isMultiCall(program string) bool {
	name := filepath.Base(program)
	return name == "busybox" || name == "toybox"
}

// command returns the name that the program is called by, and its arguments. In "busybox sh FILE" that name is sh.
func (e Exec) command() (name string, args []string) {
	args = e.Argv
	for len(args) > 0 && (name == "" || isMultiCall(name)) {
		name, args = strings.TrimPrefix(filepath.Base(args[0]), "-"), args[1:] // a login shell's has the dash
	}
	return name, args
}

// Applet returns the command that a program of many, such as busybox, is asked to be. It is empty for any other program.
func (e Exec) Applet() string {
	if !isMultiCall(e.Real) {
		return ""
	}
	name, _ := e.command()
	return name
}

// Script returns the file that one of the common interpreters would run. It is empty for
// any other program, and if an option says that what follows is code or a module.
func (e Exec) Script() string {
	called, args := e.command()
	for _, name := range []string{called, filepath.Base(e.Path), filepath.Base(e.Real)} {
		if interpreters().MatchString(name) {
			return scriptAmong(name, args)
		}
	}
	return ""
}

func scriptAmong(interpreter string, args []string) string {
	withValue := []string{"-W", "-X", "-I", "-r"}
	if strings.HasPrefix(interpreter, "python") {
		withValue = withValue[:2]
	} else if strings.Contains(interpreter, "sh") {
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
	const most = 256 // as much as the kernel reads
	line, _, _ := strings.Cut(firstBytes(file, 0, most), "\n")
	if rest, ok := strings.CutPrefix(line, "#!"); ok && len(strings.Fields(rest)) > 0 {
		return strings.Fields(rest)[0]
	}
	return ""
}

// firstBytes returns the start of a file, or nothing if that cannot be read.
func firstBytes(file string, flags, most int) string {
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	head := make([]byte, most)
	n, _ := f.Read(head)
	return string(head[:n])
}
