// Package scan finds what a command's arguments could mean: each piece that a
// program might take for a path or a flag, and the folder that it would be
// taken from. It runs nothing and decides nothing. See [Scanner].
//
// It errs on the side of finding too much. What a program computes, it cannot see.
package scan

import (
	"path"
	"slices"
	"strings"
)

// A Mention is a piece of an argument.
type Mention struct {
	Text string
	Dirs []string // the working directories that it may be relative to
	Role Role
}

// A Role is what its command takes a mention for.
type Role int

// The roles.
const (
	Operand Role = iota // anything that could be a path or a flag
	Command             // a name that is looked up on PATH
	Name                // a target or a unit: perhaps a file, but not a script to run
	Word                // a word of prose or code: a flag at most, not a path
	Pattern             // a glob that may be expanded
	ArgFile             // a file of further arguments, as in @args.txt
)

// A Scanner reads one leg.
type Scanner struct {
	// Dir is where the leg starts.
	Dir string
	// Env holds the variables that a shell would see, as NAME=value.
	Env []string
	// Atoms are known paths that are kept whole, despite spaces or punctuation in them.
	Atoms []string
	// Stubs are commands that will not open their arguments.
	Stubs []string
	// Found is given each mention. It may be nil.
	Found func(Mention)
	// Swap may return another path for a mention that is a whole path. The
	// text that the scanner returns then has that in its place. It may be nil.
	Swap func(Mention) (string, bool)
	// Unfit is set when a swap could not be made safely. The text that the
	// scanner returns must then not be run.
	Unfit bool

	depth int
}

// maxDepth bounds text within text, as in sh -c 'sh -c ...'.
const maxDepth = 8

// A style is what kind of text an argument is.
type style int

const (
	plain  style = iota // an operand, an option or prose
	script              // shell
	code                // another language, whose bare names are not files
)

// Argv scans a command line, and returns it with swaps made.
func (s *Scanner) Argv(argv []string) []string {
	return s.argv(argv, []string{s.Dir})
}

// Shell scans shell text, and returns it with swaps made.
func (s *Scanner) Shell(text string) string { return s.text(text, []string{s.Dir}, script) }

// Code scans text in a language other than shell.
func (s *Scanner) Code(text string) { s.text(text, []string{s.Dir}, code) }

// Value scans text that stands alone, such as a variable's value.
func (s *Scanner) Value(text string) { s.argument(text, []string{s.Dir}, plain) }

func (s *Scanner) argv(argv, dirs []string) []string {
	out, program := slices.Clone(argv), ""
	for i, arg := range argv {
		if isCommand(argv, i) && !strings.ContainsAny(arg, "/ ") {
			if swapped, ok := s.trySwap(Mention{arg, dirs, Command}); ok || i == 0 {
				out[i], program = swapped, arg
				continue
			}
		}
		if role := s.roleOf(program, argv, i); role == Operand {
			out[i] = s.argument(arg, dirs, styleOf(argv, i))
		} else {
			s.report(arg, dirs, role)
		}
		if isCommand(argv, i) && (i == 0 || isWrapper(program)) && isProgramName(arg) {
			program = path.Base(arg)
		}
		// These programs surely change directory. Another may mean something else by
		// the option, so both the old and the new directories count.
		if dir, ok := changesDir(argv, i); ok && slices.Contains([]string{"env", "git", "make"}, program) {
			dirs = enter(dirs, dir)
		} else if ok {
			dirs = slices.Concat(dirs, enter(dirs, dir))
		}
	}
	return out
}

func (s *Scanner) report(text string, dirs []string, role Role) {
	if s.Found != nil && text != "" {
		s.Found(Mention{text, dirs, role})
	}
}

// trySwap reports a mention and passes it to Swap. It returns the text that
// should stand in its place, and whether Swap chose that.
func (s *Scanner) trySwap(m Mention) (string, bool) {
	s.report(m.Text, m.Dirs, m.Role)
	if s.Swap != nil && m.Text != "" {
		if swapped, ok := s.Swap(m); ok {
			return swapped, true
		}
	}
	return m.Text, false
}

// maxDirs bounds the working directories that are followed at once.
const maxDirs = 16

// enter returns where a change of directory leads from each of dirs.
func enter(dirs []string, target string) []string {
	if path.IsAbs(target) {
		return []string{target}
	}
	var next []string
	for _, dir := range dirs[:min(len(dirs), maxDirs)] {
		next = append(next, dir+"/"+target)
	}
	return next
}
