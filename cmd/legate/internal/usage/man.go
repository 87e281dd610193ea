package usage

import (
	"fmt"
	"strings"
)

// Man is the man page, in roff. It has no date, so that a build can be repeated.
func (p *Program) Man() string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"%s %s\" \"User Commands\"\n.nh\n.ad l\n", strings.ToUpper(p.Name), p.Name, roff(p.Version))
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n", p.Name, roff(p.Summary))
	fmt.Fprintf(&b, ".SH SYNOPSIS\n.B %s\n.I COMMAND\n[flags]\n.SH DESCRIPTION\n", p.Name)
	manParagraphs(&b, p.About)
	b.WriteString(".SH COMMANDS\n")
	for _, c := range p.Commands {
		fmt.Fprintf(&b, ".SS \"%s\"\n", roff(p.synopsis(c)))
		manParagraphs(&b, c.About)
		for _, f := range c.Flags {
			manEntries(&b, Entry{f.term(), f.description()})
		}
		for _, example := range c.Examples {
			fmt.Fprintf(&b, ".PP\n.EX\n# %s\n%s\n.EE\n", roff(example.Text), roff(example.Term))
		}
	}
	b.WriteString(".SH EXIT STATUS\n")
	manEntries(&b, p.Exits...)
	b.WriteString(".SH ENVIRONMENT\n")
	manEntries(&b, p.Environment...)
	return b.String()
}

func manParagraphs(b *strings.Builder, text string) {
	b.WriteString(strings.Join(mapped(strings.Split(text, "\n\n"), roff), "\n.PP\n") + "\n")
}

func manEntries(b *strings.Builder, entries ...Entry) {
	for _, e := range entries {
		fmt.Fprintf(b, ".TP\n\\fB%s\\fR\n%s\n", roff(e.Term), roff(e.Text))
	}
}

// roff puts text on one line that is set as typed, so that commands can be copied from the page.
func roff(text string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`)
	text = escape.Replace(strings.Join(strings.Fields(text), " "))
	if strings.HasPrefix(text, ".") {
		return `\&` + text // roff would take the line for a request
	}
	return text
}
