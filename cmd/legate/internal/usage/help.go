package usage

import (
	"fmt"
	"strings"
)

const helpWidth = 80

// Help is the overview of all commands.
func (p *Program) Help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n\nUsage: %[1]s COMMAND [flags]\n\n", p.Name, p.Summary)
	paragraphs(&b, p.About)
	var commands []Entry
	for _, c := range p.Commands {
		commands = append(commands, Entry{c.Name, c.Summary})
	}
	table(&b, "Commands", commands)
	table(&b, "Exit codes", p.Exits)
	fmt.Fprintf(&b, "`%s help COMMAND` gives a command's flags, with examples.\n", p.Name)
	return b.String()
}

// CommandHelp is one command's synopsis, flags and examples.
func (p *Program) CommandHelp(c Command) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s\n\n", p.synopsis(c))
	paragraphs(&b, c.About)
	var flags []Entry
	for _, f := range c.Flags {
		term := f.term()
		if f.Short == "" {
			term = "    " + term
		}
		flags = append(flags, Entry{term, f.description()})
	}
	table(&b, "Flags", flags)
	b.WriteString("Examples:")
	for _, example := range c.Examples {
		fmt.Fprintf(&b, "\n  # %s\n  %s\n", example.Text, example.Term)
	}
	return b.String()
}

func (p *Program) synopsis(c Command) string {
	return strings.TrimSpace(p.Name + " " + c.Name + " [flags] " + c.Args)
}

func (f Flag) term() string {
	return strings.TrimSpace(strings.Join(f.Spellings(), ", ") + " " + f.Arg)
}

func (f Flag) description() string {
	text := f.Help
	if len(f.Value.Choices) > 0 {
		text += ": " + strings.Join(f.Value.Choices, ", ")
	}
	if f.Repeats {
		text += "; may be repeated"
	}
	return text
}

func paragraphs(b *strings.Builder, text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		b.WriteString(wrap(paragraph, 0) + "\n\n")
	}
}

func table(b *strings.Builder, title string, entries []Entry) {
	width := 0
	for _, e := range entries {
		width = max(width, len(e.Term))
	}
	b.WriteString(title + ":\n")
	for _, e := range entries {
		fmt.Fprintf(b, "  %-*s  %s\n", width, e.Term, wrap(e.Text, width+4))
	}
	b.WriteString("\n")
}

// wrap fills text that starts at column indent, and returns there on each new line.
func wrap(text string, indent int) string {
	var b strings.Builder
	column := indent
	for i, word := range strings.Fields(text) {
		if i > 0 && column+1+len(word) > helpWidth {
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += len(word)
	}
	return b.String()
}
