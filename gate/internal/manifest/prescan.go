package manifest

import (
	"bytes"
	"encoding/json"

	"gopkg.in/yaml.v3"
)

var (
	legsKey     = lazyRegexp(`^["']?legs["']? *:[ \t]*(&\S+[ \t]*)?`)
	blockHeader = lazyRegexp(`(^|[ \t])[|>][0-9+-]{0,2}[ \t]*(#.*)?\n`)
)

func (d *decoder) tooManyLegs(at *yaml.Node, count int) {
	d.failf(at, "split the gate into several manifests", "%d legs are more than the limit of %d", count, maxLegs)
}

// hasTooManyLegs counts the legs before the file is parsed, since the tree of
// a file that is far over the limit takes a hundred times the file's size.
func (d *decoder) hasTooManyLegs(text []byte) bool {
	if len(text) < 2*maxLegs {
		return false
	}
	var asJSON struct {
		Legs []skipped `json:"legs"`
	}
	var offset, count int
	if json.Unmarshal(text, &asJSON) == nil {
		offset, count = max(bytes.Index(text, []byte(`"legs"`)), 0), len(asJSON.Legs)
	} else {
		offset, count = countLegs(text)
	}
	if count > maxLegs {
		d.tooManyLegs((&cursor{text: text}).seek(offset), count)
	}
	return count > maxLegs
}

// skipped is a JSON value that takes no memory.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// countLegs returns where the key `legs` stands in YAML, and the length of its
// list. A list that it cannot find counts as empty, and is left to the parser.
func countLegs(text []byte) (offset, count int) {
	top := -1 // the indentation of the top-level keys
	for line := range bytes.Lines(text) {
		if indent, content := splitIndent(line); !isFiller(content) && !bytes.HasPrefix(line, []byte("---")) && line[0] != '%' {
			if top < 0 {
				top = indent
			}
			if indent == top {
				if key := legsKey().Find(content); key != nil {
					return offset + indent, countItems(text[offset+indent+len(key):])
				}
			}
		}
		offset += len(line)
	}
	return 0, 0
}

// countItems returns the length of the list that text starts with.
func countItems(text []byte) int {
	count, level := 0, -1
	for line := range bytes.Lines(text) {
		switch indent, content := splitIndent(line); {
		case isFiller(content), level >= 0 && indent > level:
		case level < 0 && content[0] == '[':
			return countFlowItems(text)
		case content[0] == '-' && (len(content) == 1 || isSpace(content[1])) && indent >= level:
			count, level = count+1, indent
		default:
			return count
		}
		text = text[len(line):]
	}
	return count
}

// countFlowItems returns the length of the [ ] list that text starts with.
func countFlowItems(text []byte) int {
	count, depth := 0, 0
	var last byte // the latest that is not blank
	for i := 0; i < len(text); i++ {
		c := text[i]
		if isSpace(c) {
			continue
		}
		if c == '#' && i > 0 && isSpace(text[i-1]) {
			comment, _, _ := bytes.Cut(text[i:], []byte("\n"))
			i += len(comment)
			continue
		}
		if depth == 1 && (last == '[' || last == ',') && c != ']' {
			count++
		}
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return count
			}
		case '"', '\'':
			if bytes.IndexByte([]byte("[{,:'"), last) < 0 {
				break // inside plain text a quote opens nothing
			}
			for i++; i < len(text) && text[i] != c; i++ {
				if c == '"' && text[i] == '\\' {
					i++
				}
			}
		}
		last = c
	}
	return count
}

func splitIndent(line []byte) (indent int, content []byte) {
	content = bytes.TrimLeft(line, " ")
	return len(line) - len(content), content
}

// isFiller reports whether a line is blank or a comment.
func isFiller(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\n")
	return len(line) == 0 || line[0] == '#'
}

// forParser rewrites the valid YAML that yaml.v3 refuses: a tab on a blank line
// or before a comment, and the directive of version 1.2. Lines keep their
// numbers, and the text of a | or > block stays as it is.
func forParser(text []byte) []byte {
	const outside, opening = -1, 0
	out := make([]byte, 0, len(text))
	block, header := outside, 0 // the indentation of the open block's text, and of the line that opened it
	for line := range bytes.Lines(text) {
		indent, content := splitIndent(line)
		blank := len(bytes.TrimSpace(content)) == 0
		if block == opening && !blank && indent > header {
			block = indent
		}
		switch {
		case block > opening && indent >= block:
		case blank:
			line = bytes.TrimLeft(line, " \t")
		case isFiller(content):
			line, block = bytes.TrimLeft(line, " \t"), outside
		case bytes.HasPrefix(line, []byte("%YAML 1.2")):
			line = bytes.Replace(line, []byte("1.2"), []byte("1.1"), 1)
		case bytes.ContainsAny(line, "|>") && blockHeader().Match(line):
			block, header = opening, indent
		default:
			block = outside
			if rest, isItem := bytes.CutPrefix(content, []byte("-")); isItem && isFiller(rest) {
				line = bytes.ReplaceAll(line, []byte("\t"), []byte(" "))
			}
		}
		out = append(out, line...)
	}
	return out
}
