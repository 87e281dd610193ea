// Package envfile reads files of KEY=value lines, as cron and systemd do: no shell
// runs, and no variable is expanded.
//
// A value that starts with a quote is one word of the shell's, and a shell parser reads it.
// Any other is no shell text, as in OPTS=-a -b or NAME=O'Neil, and is the rest of its line.
package envfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const maxSize = 1 << 20

// hash stands in for # while a file is parsed. The shell's parser must see no comment:
// after one that ends in a backslash, it would take the next line for more of the value.
const hash = "\ufdd3"

// Read returns a file's variables as sorted NAME=value pairs. No error holds a value.
// After a bad line it returns those of the others too, so that they can be kept out of the report.
func Read(path string) (env []string, err error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not hang the gate
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(f, maxSize+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	} else if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, fmt.Errorf("%s is not a regular file of at most 1 MiB", path)
	}

	// The shell's parser must find nothing to expand, so three characters that Unicode keeps
	// for a program's own use stand in for those that start an expansion, unless escaped.
	hide := strings.NewReplacer("\r\n", "\n", "\r", "\n", `\\`, `\\`, `\$`, `\$`, "\\`", "\\`", "$", "\ufdd0", "`", "\ufdd1", "{", "\ufdd2", "#", hash)
	reveal := strings.NewReplacer("\ufdd0", "$", "\ufdd1", "`", "\ufdd2", "{", hash, "#")

	values, text := map[string]string{}, hide.Replace(string(data))
	for number := 1; text != ""; {
		name, value, rest, bad := parse(text)
		read := text[:len(text)-len(rest)]
		if bad == nil && name != "" && strings.ContainsRune(read, 0) {
			bad = errors.New("the value holds a zero byte")
		}
		if bad != nil && err == nil {
			err = fmt.Errorf("%s:%d: %w", path, number, bad)
		} else if bad == nil && name != "" {
			values[name] = reveal.Replace(value)
		}
		number, text = number+strings.Count(read, "\n"), rest
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, err
}

// parse reads the assignment on the first line of text, which may go on over further
// lines, and returns what follows it. The name is empty if the line has none.
func parse(text string) (name, value, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, hash) || line[0] == ';' {
		return "", "", rest, nil
	} else if !strings.Contains(line, "=") {
		return "", "", rest, errors.New("missing =")
	}
	name, text, _ = strings.Cut(text, "=")
	name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
	if !syntax.ValidName(strings.ReplaceAll(name, ".", "_")) {
		return "", "", rest, errors.New("a name is made of letters, digits, _ and dots, and starts with no digit")
	}
	if start := strings.TrimLeft(text, " \t"); strings.HasPrefix(start, `"`) || strings.HasPrefix(start, "'") {
		value, after, err := quoted(start)
		if err != nil {
			after = rest
		}
		return name, value, after, err
	}
	value, rest = plain(text)
	return name, value, rest, nil
}

// quoted reads a word, and returns what follows the line on which it ends.
func quoted(text string) (value, rest string, err error) {
	for word, err := range syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).WordsSeq(strings.NewReader(text)) {
		if cause, ok := errors.AsType[syntax.ParseError](err); ok && strings.Contains(cause.Text, "UTF-8") {
			return "", "", errors.New("a value in quotes must be UTF-8")
		} else if err == nil {
			if more, rest := plain(text[word.End().Offset():]); more == "" {
				fields, err := expand.Fields(&expand.Config{}, word)
				return strings.Join(fields, ""), rest, err
			}
		}
		break
	}
	return "", "", fmt.Errorf("unmatched %c, or more words follow the closing one", text[0])
}

// plain reads up to a comment or the end of a line, and returns what follows that line. A backslash at the end joins the next.
func plain(text string) (value, rest string) {
	var parts []string
	for joined := true; joined; {
		var line string
		line, text, joined = strings.Cut(text, "\n")
		if comment := strings.Index(strings.ReplaceAll(line, "\t", " "), " "+hash); comment >= 0 {
			line, joined = line[:comment], false
		} else if joined = joined && (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1; joined {
			line = line[:len(line)-1]
		}
		parts = append(parts, line)
	}
	return strings.Trim(strings.Join(parts, ""), " \t"), text
}
