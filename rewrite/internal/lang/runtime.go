package lang

import (
	"bytes"
	"path"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// Runtime is one sandbox as rewritten code sees it. All paths are absolute and clean.
//
// # Redirecting
//
// Each site evaluates its original expression once and hands the value to the shim, with the
// site's [Kind] and target. [Runtime.Redirect] is the reference for what the shim returns. A new
// value has the type of the old one (bytes, a path object, a file URL, a frozen string). Null,
// undefined and false count as empty. A value that is no path at all (a number, a list) stays, and
// is recorded as [Opaque].
//
// A shim may also follow a path that is built in steps (X = "/var"; X += "/state"). It remembers the
// value that it last replaced outright for each target, and puts that back in place of Dest in the
// value of a [Rebinding] before redirecting it. The record still holds the value as it came.
//
// # Evidence
//
// Before it returns, the shim appends a record to the file Evidence, in one write, opening and
// closing the file each time. A record is three fields, each ended by a NUL:
//
//	kind and target   the Kind's letter and the target's index, such as "b0"
//	directory         where the value starts: nothing if it is absolute, the process's
//	                  $HOME for a leading "~", else its working directory
//	value             the value's bytes as the subject computed them, before any change
//
// The shim judges nothing: package rewrite reads the records. To keep the file small, a shim skips
// a record that its process has already written. An empty value has one too. If it cannot write
// one, it prints a line that starts with "legate:" to standard error and ends the process, by status
// [ExitLost] or a signal, in a way that the subject cannot catch. Nor may a shim that cannot be
// loaded let the live value through.
type Runtime struct {
	Dir      string // the sandbox
	Mirror   string // Dir/fs: Mirror+p stands for the live path p
	Home     string // Dir/legate: where support files lie
	Evidence string
	// Marker is unique to the sandbox and a valid identifier: "legate_" and hexadecimal digits.
	Marker string
	// Root is the original's root folder, and Aliases are other folders that stand for it.
	Root    string
	Aliases []string
	// Files names every captured file, relative to Root. Module is the subject's module name, if any.
	Files   []string
	Module  string
	Targets []Target
	// Main names the subject among Files. Replaces is the path of a script that it stands in for, if any.
	Main, Replaces string
}

// ExitLost is the exit status of a process whose evidence could not be recorded.
const ExitLost = 125

// Target is a constant to redirect.
type Target struct {
	Name string
	// Live holds the spellings of the live path: as declared, then with links resolved. None is "/".
	Live []string
	Dest string
}

// Kind says what sort of site a value came from.
type Kind byte

// The kinds, by the letter that stands for them in the evidence.
const (
	// Binding is an assignment to the constant.
	Binding Kind = 'b'
	// Rebinding is an assignment that reads the constant too, such as X = abspath(X) or X += "/a".
	// Its value may be the destination only because the earlier one was replaced. See [BindingKind].
	Rebinding Kind = 'r'
	// Literal is a string literal that [Runtime.Match] accepts. One that is the whole right side of
	// its own target's binding needs no site of its own.
	Literal Kind = 'l'
	// Opaque appears only in the evidence, with the name of the value's type as the value.
	Opaque Kind = 'x'
)

// BindingKind returns Rebinding if the source text of the assigned expression holds name as a
// whole word, and Binding otherwise.
func BindingKind(name string, expression []byte) Kind {
	words := bytes.FieldsFunc(expression, func(r rune) bool {
		return r < 0x80 && r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	for _, word := range words {
		if string(word) == name {
			return Rebinding
		}
	}
	return Binding
}

// Copy returns the path of a captured file's copy.
func (rt *Runtime) Copy(name string) string { return path.Join(rt.Mirror, rt.Root, name) }

// Lookup returns the index of the target with this name.
func (rt *Runtime) Lookup(name string) (target int, ok bool) {
	for i, t := range rt.Targets {
		if t.Name == name {
			return i, true
		}
	}
	return 0, false
}

// Match returns the target whose live path a literal's value is, or most closely lies under.
func (rt *Runtime) Match(literal string) (target int, ok bool) {
	if !strings.HasPrefix(literal, "/") || strings.ContainsAny(literal, "\x00\n") {
		return 0, false
	}
	literal, longest := path.Clean(literal), 0
	for i, t := range rt.Targets {
		for _, live := range t.Live {
			if files.Within(literal, live) && len(live) > longest {
				target, longest = i, len(live)
			}
		}
	}
	return target, longest > 0
}

// Redirect is what every shim computes, given the process's working directory and $HOME.
// It looks at no file. A result that differs from value keeps value's trailing slash.
func (rt *Runtime) Redirect(target int, value, cwd, home string) string {
	if value == "" {
		return value
	}
	t, abs, slash := rt.Targets[target], Absolute(value, cwd, home), ""
	if strings.HasSuffix(value, "/") {
		slash = "/"
	}
	if files.Within(abs, t.Dest) {
		return value
	}
	mirrored, _ := files.Rebase(abs, rt.Mirror, "/")
	for _, live := range t.Live {
		if moved, ok := files.Rebase(mirrored, live, t.Dest); ok {
			return moved + slash
		}
	}
	if files.Within(abs, rt.Dir) {
		return value
	}
	return t.Dest + slash
}

// Absolute cleans value by its text alone, after putting home in place of a leading "~" or "~/"
// (if home is set), and cwd before what is still relative.
func Absolute(value, cwd, home string) string {
	if home != "" && (value == "~" || strings.HasPrefix(value, "~/")) {
		value = home + value[1:]
	}
	if !strings.HasPrefix(value, "/") {
		value = cwd + "/" + value
	}
	return path.Clean(value)
}
