// Package usage describes a command line to people and to shells.
//
// The core type is [Program], a table of commands and flags. Help, the man
// page and the completion scripts are all rendered from it, so they agree.
package usage

// A Program is a command line with subcommands.
type Program struct {
	Name, Version  string
	Summary, About string
	Commands       []Command
	Exits          []Entry
	Environment    []Entry
}

// A Command is one subcommand.
type Command struct {
	Name     string
	Args     string // as in the synopsis, such as "REPORT..."
	Summary  string
	About    string // paragraphs, with a blank line between them
	Operand  Value  // what Args completes to
	Flags    []Flag
	Examples []Entry // a command line, and what it does
}

// A Flag is one option of a command.
type Flag struct {
	Name, Short string
	Arg         string // names the value; empty for a switch
	Value       Value
	Repeats     bool
	Help        string
}

// A Value says what a shell should offer for a word.
type Value struct {
	Files, Folders bool
	Choices        []string
}

// An Entry is a term and its meaning.
type Entry struct{ Term, Text string }

// Spellings lists the ways to type the flag, the short one first.
func (f Flag) Spellings() []string {
	if f.Short == "" {
		return []string{"--" + f.Name}
	}
	return []string{"-" + f.Short, "--" + f.Name}
}

// mapped returns the text that f gives for each item.
func mapped[T any](items []T, f func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}
