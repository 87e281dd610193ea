// Package envfile reads files of KEY=value lines, as cron and systemd do: no shell
// runs, and no variable is expanded.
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
	"unicode/utf8"

	"github.com/hashicorp/go-envparse"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSize = 1 << 20

// unquoted splits a line whose value does not start with a quote into what comes before the value,
// and the value without any comment.
var unquoted = regexp.MustCompile(`^([^=]*=)(?:\s+#.*|\s*([^\s"'].*?)(?:\s+#.*)?)\s*$`)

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

	values, number := map[string]string{}, 0
	for line := range strings.Lines(string(data)) {
		if number++; strings.IndexAny(strings.TrimSpace(line), "#;") == 0 {
			continue
		}
		name, value, bad := parse(line)
		if bad != nil && err == nil {
			err = fmt.Errorf("%s:%d: %w", path, number, bad)
		} else if bad == nil && name != "" {
			values[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, err
}

// parse reads one line. The name is empty if the line is.
func parse(line string) (name, value string, err error) {
	// The parser would cut pass#word short, and take the quotes out of {"a":1}. Cron and systemd do neither.
	plain := unquoted.FindStringSubmatch(line)
	if plain != nil {
		line = plain[1]
	}
	parsed, err := envparse.Parse(strings.NewReader(line))
	if cause, ok := errors.AsType[*envparse.ParseError](err); ok {
		err = cause.Err
	}
	for name, value = range parsed {
		if plain != nil {
			value = plain[2]
		} else if utf8.ValidString(line) && !utf8.ValidString(value) { // the parser cuts such a value's last letter in half
			err = errors.New("a comment follows a value that does not end in ASCII: put the comment on a line of its own")
		}
	}
	if strings.ContainsRune(value, 0) {
		err = errors.New("the value holds a zero byte")
	}
	return name, value, err
}
