package compare

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

const (
	maxKeys      = 1000 // named for one stream or file
	maxKeysShown = 30   // with their values
)

// A view is content that is read through a replacer.
type view struct {
	content  output.Content
	replacer *output.Replacer
}

func (v view) open() io.Reader { return v.replacer.Reader(output.Open(v.content)) }

func (v view) text() (string, error) {
	all, err := output.Bytes(v.content)
	return string(v.replacer.Bytes(all)), err
}

// findings are the differences in one stream or file.
type findings struct {
	keys    map[string]bool // the paths of the JSON keys that differ
	unkeyed bool            // some difference has no entry in keys
	changes int             // how many JSON values differ
	values  string          // the diff of the first of those values
	text    string          // the diff of all that is not JSON
}

func (f *findings) any() bool { return f.unkeyed || len(f.keys) > 0 }

func (f *findings) add(c change) {
	if f.keys == nil {
		f.keys = map[string]bool{}
	}
	if c.path != "" && (len(f.keys) < maxKeys || f.keys[c.path]) {
		f.keys[c.path] = true
	} else {
		f.unkeyed = true
	}
	if f.changes++; f.changes <= maxKeysShown {
		f.values += ValueDiff(c.path, c.a.Compact(), c.b.Compact())
	}
}

func (f *findings) sortedKeys() []string { return slices.Sorted(maps.Keys(f.keys)) }

func (f *findings) difference(what string, a, b Side) reports.Difference {
	diff := header(a.Name, b.Name) + f.values
	if f.changes > maxKeysShown {
		diff += fmt.Sprintf("[... %d more values differ ...]\n", f.changes-maxKeysShown)
	}
	return reports.Difference{What: what, Keys: f.sortedKeys(), Diff: diff + f.text}
}

// compareContents compares two streams or files. The real bytes decide whether
// they differ, and a second pass over masked bytes gives what is shown.
func (opts Options) compareContents(a, b view) (findings, error) {
	found, err := opts.Scrub.differences(a, b)
	if err != nil || !found.any() || opts.Masker == nil {
		return found, err
	}
	a.replacer, b.replacer = output.Join(a.replacer, opts.Masker), output.Join(b.replacer, opts.Masker)
	if found, err = opts.Scrub.differences(a, b); !found.any() {
		found = findings{unkeyed: true, text: onlySecrets}
	}
	return found, err
}

// differences compares two views after scrubbing: whole if they are within
// [DocumentLimit], and otherwise line by line.
func (s *Scrubber) differences(a, b view) (found findings, err error) {
	first, err := FirstMismatch(a.open(), b.open())
	if first == nil {
		return found, err
	}
	if max(output.Size(a.content), output.Size(b.content)) <= DocumentLimit {
		textA, errA := a.text()
		textB, errB := b.text()
		s.compareTexts(&found, textA, textB, 1)
		return found, cmp.Or(errA, errB)
	}
	err = s.compareLines(&found, a.open(), b.open())
	if errors.Is(err, errLongLine) && s == nil {
		// With nothing to scrub, the first mismatch is a real difference.
		found.unkeyed, found.text, err = true, first.render(shortStyle), nil
	}
	return found, err
}

// compareTexts compares the JSON documents of two texts by key, and what lies
// around them by line.
func (s *Scrubber) compareTexts(found *findings, a, b string, firstLine int) {
	if a, b = s.String(a), s.String(b); a == b {
		return
	}
	if docsA, docsB := documents(a), documents(b); len(docsA) == len(docsB) {
		for i := range docsA {
			changes(node{Value: docsA[i]}, node{Value: docsB[i]}, s, found.add)
		}
		a, b = collapseDocuments(a, docsA), collapseDocuments(b, docsB)
	}
	switch {
	case a == b:
	case strings.Contains(a, "\x00") || strings.Contains(b, "\x00"):
		found.unkeyed, found.text = true, "binary content differs\n"
	default:
		found.unkeyed, found.text = true, shortStyle.hunks(a, b, firstLine)
	}
}

// compareLines compares long content a line at a time. It stops at the first
// difference that is not a JSON key's, since the lines after it may not pair up.
func (s *Scrubber) compareLines(found *findings, a, b io.Reader) error {
	linesA, linesB := bufio.NewReaderSize(a, chunkSize), bufio.NewReaderSize(b, chunkSize)
	for n := 1; ; n++ {
		lineA, errA := readLine(linesA)
		lineB, errB := readLine(linesB)
		for _, err := range []error{errA, errB} {
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		if lineA != lineB {
			s.compareTexts(found, lineA, lineB, n)
		}
		if found.unkeyed {
			found.text += "[... over 8 MiB: compared line by line, and only up to here ...]\n"
			return nil
		}
		if errA != nil && errB != nil {
			return nil
		}
	}
}
