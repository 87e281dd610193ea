package manifest

import (
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// folds returns the offsets in n.Value of the spaces that were line breaks in
// the file. YAML joins the lines of every scalar but a | block, and leaves no
// trace of it in the node.
func (d *decoder) folds(n *yaml.Node) []int {
	if n.Kind != yaml.ScalarNode || n.Style&yaml.LiteralStyle != 0 || !strings.Contains(n.Value, " ") {
		return nil
	}
	lines := d.lines()
	if n.Line >= len(lines) {
		return nil
	}
	rest := n.Value
	if n.Style&yaml.FoldedStyle == 0 { // the text starts on the node's own line
		first := typedFrom(lines[n.Line-1], n)
		if !strings.HasPrefix(rest, first) {
			return nil
		}
		rest = rest[len(first):]
	}
	var offsets []int
	for _, line := range lines[n.Line:] {
		next := strings.TrimLeft(rest, " \t\n")
		piece := strings.Trim(line, " \t")
		if next == "" {
			break
		} else if piece == "" {
			continue
		}
		if gap := rest[:len(rest)-len(next)]; gap != "" && len(rest) < len(n.Value) && !strings.Contains(gap, "\n") {
			offsets = append(offsets, len(n.Value)-len(rest))
		}
		var more bool
		if rest, more = strings.CutPrefix(next, unquoted(piece, n)); !more {
			break // the last line, which has a comment, a quote or a bracket after the text
		}
	}
	return offsets
}

// typedFrom returns the text of n's first line, from n's start to the line's end.
func typedFrom(line string, n *yaml.Node) string {
	// No text takes more than ten times its length to type. This keeps the
	// work linear in a file that is one long line.
	if len(line) > utf8.UTFMax*n.Column+10*len(n.Value)+maxPath {
		return line
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(line)
		line = line[size:]
	}
	for strings.HasPrefix(line, "&") || strings.HasPrefix(line, "!") { // an anchor or a tag
		_, line, _ = strings.Cut(line, " ")
		line = strings.TrimLeft(line, " \t")
	}
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && line != "" {
		line = line[1:]
	}
	return unquoted(strings.TrimRight(line, " \t"), n)
}

// unquoted undoes the usual escapes of n's quotes in a line of its text.
func unquoted(line string, n *yaml.Node) string {
	switch {
	case n.Style&yaml.SingleQuotedStyle != 0:
		return strings.ReplaceAll(line, "''", "'")
	case n.Style&yaml.DoubleQuotedStyle != 0 && strings.Contains(line, `\`):
		return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t").Replace(line)
	}
	return line
}

// continued returns text, which is n's, with the line break put back wherever
// a backslash stood before it: `a \ b` would pass b with a space at its start.
// It also returns each other line that YAML joined to the next.
func (d *decoder) continued(n *yaml.Node, text string) (string, []string) {
	var out strings.Builder
	var joined []string
	start := 0
	for _, at := range d.folds(n) {
		line := text[start:at]
		out.WriteString(line)
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			out.WriteByte('\n')
		} else {
			joined = append(joined, line)
		}
		start = at
	}
	return out.String() + text[start:], joined
}

// code reads shell or import text, and warns if YAML has made one command of two.
func (d *decoder) code(f field) string {
	text, ok := d.word(f)
	if !ok {
		return ""
	}
	text, joined := d.continued(f.value, text)
	for _, line := range joined {
		// After one of these a space does what a line break would, unless in a comment.
		if strings.Contains(line, "#") || !strings.HasSuffix(line, ";") && !strings.HasSuffix(line, "|") && !strings.HasSuffix(line, "&&") {
			d.warn(f.value, faultf("write `"+f.name()+": |` to keep the lines apart, or end a line with \\ to join it to the next",
				"YAML folds the lines of %s into one: %s", f.name(), quote(text)))
			break
		}
	}
	return text
}
