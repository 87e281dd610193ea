package notify

import (
	"slices"

	"golang.org/x/sys/unix"
)

// An Op is what a call does to a file.
type Op int

// The operations.
const (
	Rename Op = iota + 1
	Link
)

// A FileCall is a decoded call that changes a file.
type FileCall struct {
	Op    Op
	Path  Path   // the file that changes; for a rename or a link, the new name
	From  Path   // the old name, for a rename
	Flags uint64 // the call's own, if it has any
}

// fileCalls gives each call's arguments, a letter for each: d is the descriptor of
// the folder for the next name, p the name of Path, o the old name, and f the flags.
var fileCalls = map[string]struct {
	op   Op
	args string
}{
	"rename": {Rename, "op"}, "renameat": {Rename, "dodp"}, "renameat2": {Rename, "dodpf"},
	"link": {Link, "-p"}, "linkat": {Link, "--dp"},
}

// FileCalls matches the calls that do any of ops.
func FileCalls(ops ...Op) (matches []Match) {
	for name, call := range fileCalls {
		if slices.Contains(ops, call.op) {
			matches = append(matches, Match{Name: name})
		}
	}
	return matches
}

// File decodes a call that [FileCalls] matched.
func (c *Call) File() (FileCall, error) {
	layout := fileCalls[c.Name]
	call, dir := FileCall{Op: layout.op}, int32(unix.AT_FDCWD)
	for i, kind := range layout.args {
		var err error
		switch arg := c.Args[i]; kind {
		case 'd':
			dir = int32(arg)
		case 'f':
			call.Flags = arg
		case 'o':
			call.From, err = c.path(dir, arg)
		case 'p':
			call.Path, err = c.path(dir, arg)
		}
		if err != nil {
			return call, err
		}
	}
	return call, nil
}

func (c *Call) path(dir int32, address uint64) (Path, error) {
	name, err := c.Text(address)
	if err != nil {
		return Path{}, err
	} else if name == "" {
		return Path{}, unix.ENOENT
	}
	return c.Resolve(dir, name, false)
}
