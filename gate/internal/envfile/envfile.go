// Package envfile reads files of KEY=value lines, as cron and systemd do: no shell
// runs, and no variable is expanded.
//
// A library reads the names. It cannot read the values: it takes one line at a time,
// cuts pass#word short, and reads JSON's escapes where systemd and shells have their own.
package envfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/go-envparse"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSize = 1 << 20

const (
	singleQuoted = `'[^']*'`
	doubleQuoted = `"(?:[^"\\]|\\(?s:.))*"`
	escaped      = `\\(?s:.)`
	lineEnd      = `(?:[ \t]+#.*|[ \t]*)(?:\n|$)` // with any comment
)

var (
	// These two match a value, and the rest of its last line. Quotes count only if it starts with one.
	quotedValue = regexp.MustCompile(`^[ \t]*((?:` + singleQuoted + `|` + doubleQuoted + `|` + escaped + `|[^\s'"\\])+)` + lineEnd)
	plainValue  = regexp.MustCompile(`^((?:` + escaped + `|[^\\\n]|\\$)*?)` + lineEnd)

	quotedPart    = regexp.MustCompile(singleQuoted + `|` + doubleQuoted + `|` + escaped)
	inQuotes      = strings.NewReplacer("\\\n", "", `\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
	outsideQuotes = strings.NewReplacer("\\\n", "", `\\`, `\\`)
	lineBreaks    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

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

	values, text := map[string]string{}, lineBreaks.Replace(string(data))
	for number := 1; text != ""; {
		name, value, rest, bad := parse(text)
		if bad != nil && err == nil {
			err = fmt.Errorf("%s:%d: %w", path, number, bad)
		} else if bad == nil && name != "" {
			values[name] = value
		}
		number, text = number+strings.Count(text[:len(text)-len(rest)], "\n"), rest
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
	if strings.IndexAny(strings.TrimSpace(line), "#;") == 0 {
		return "", "", rest, nil
	}
	if equals := strings.IndexByte(line, '='); equals >= 0 {
		line = line[:equals+1]
	}
	parsed, err := envparse.Parse(strings.NewReader(line))
	if cause, ok := errors.AsType[*envparse.ParseError](err); ok {
		err = cause.Err
	}
	for name = range parsed {
	}
	if name == "" {
		return "", "", rest, err
	}
	text = text[len(line):]
	var match []string
	if start := strings.TrimLeft(text, " \t"); !strings.HasPrefix(start, `"`) && !strings.HasPrefix(start, "'") {
		match = plainValue.FindStringSubmatch(text)
		value = strings.TrimLeft(outsideQuotes.Replace(match[1]), " \t")
	} else if match = quotedValue.FindStringSubmatch(text); match != nil {
		value = quotedPart.ReplaceAllStringFunc(match[1], unquote)
	} else {
		return "", "", rest, fmt.Errorf("unmatched %c, or more words follow the closing one", start[0])
	}
	if strings.ContainsRune(value, 0) {
		err = errors.New("the value holds a zero byte")
	}
	return name, value, text[len(match[0]):], err
}

// unquote returns what a match of quotedPart stands for.
func unquote(part string) string {
	switch part[0] {
	case '\'':
		return part[1 : len(part)-1]
	case '"':
		return inQuotes.Replace(part[1 : len(part)-1])
	}
	return strings.TrimSuffix(part[1:], "\n")
}
