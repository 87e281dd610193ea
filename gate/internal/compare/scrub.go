package compare

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare/lazyjson"
	"github.com/legate-ci/legate/gate/internal/manifest"
)

// Scrubbed is what stands in for a scrubbed value.
const Scrubbed = "<scrubbed>"

// DocumentLimit is the most that is read as one text. Longer content is
// scrubbed and compared a line at a time.
const DocumentLimit = 8 << 20

// errLongLine says that content could not be scrubbed.
var errLongLine = errors.New("a line is longer than 8 MiB, too long to scrub; have it printed as several lines, or drop scrub")

// A Scrubber blanks what may differ between two correct runs, and keeps the
// layout of the rest. It is safe for concurrent use. A nil Scrubber changes nothing.
type Scrubber struct {
	keys     []string
	patterns []*regexp.Regexp
}

// NewScrubber returns the Scrubber for a manifest's rules, or nil if there are none.
func NewScrubber(rules manifest.Scrub) *Scrubber {
	s := &Scrubber{keys: slices.DeleteFunc(slices.Clone(rules.Keys), func(key string) bool { return key == "" })}
	for _, pattern := range rules.Patterns {
		// With ^ and $ at every line, a pattern means the same in content of any size.
		if byLine, err := regexp.Compile("(?m)" + pattern.String()); err == nil {
			pattern = byLine
		}
		s.patterns = append(s.patterns, pattern)
	}
	if len(s.keys)+len(s.patterns) == 0 {
		return nil
	}
	return s
}

// String returns text scrubbed.
func (s *Scrubber) String(text string) string {
	if s == nil {
		return text
	}
	e := edit{source: text}
	for _, doc := range documents(text) {
		e.replace(e.done, doc.Offset, s.scrubText(text[e.done:doc.Offset]))
		s.scrubValue(&e, doc, "", s.spans(doc))
		e.replace(doc.End(), doc.End(), "")
	}
	e.replace(e.done, len(text), s.scrubText(text[e.done:]))
	return e.out.String()
}

// An edit copies a source from left to right, replacing parts of it.
type edit struct {
	source string
	done   int // how much of source has been dealt with
	out    strings.Builder
}

func (e *edit) replace(from, to int, with string) {
	e.out.WriteString(e.source[e.done:from])
	e.out.WriteString(with)
	e.done = to
}

// scrubText scrubs text that is not JSON.
func (s *Scrubber) scrubText(text string) string {
	for _, key := range s.keys {
		text = scrubField(text, key)
	}
	return s.scrubMatches(text)
}

func (s *Scrubber) scrubMatches(text string) string {
	for _, pattern := range s.patterns {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			if match == "" {
				return ""
			}
			return Scrubbed
		})
	}
	return text
}

// spans returns, for each pattern, where it matches a document's own text.
// That is how a pattern such as "pid": \d+ reaches a value that is no string.
func (s *Scrubber) spans(doc lazyjson.Value) [][][]int {
	all := make([][][]int, len(s.patterns))
	for i, pattern := range s.patterns {
		all[i] = pattern.FindAllStringIndex(doc.Raw, -1)
		for _, span := range all[i] {
			span[0], span[1] = span[0]+doc.Offset, span[1]+doc.Offset
		}
	}
	return all
}

// covered reports whether one match of a pattern spans the whole of v.
func covered(v lazyjson.Value, spans [][][]int) bool {
	end := v.End()
	if v.IsString() {
		end-- // a pattern may stop short of the closing quote
	}
	return slices.ContainsFunc(spans, func(matches [][]int) bool {
		i, _ := slices.BinarySearchFunc(matches, end, func(span []int, end int) int { return span[1] - end })
		return i < len(matches) && matches[i][0] <= v.Offset
	})
}

// scrubValue scrubs the JSON value at path, and then what is left of its members.
func (s *Scrubber) scrubValue(e *edit, v lazyjson.Value, path string, spans [][][]int) {
	container := v.IsObject() || v.IsArray()
	switch {
	case s.ignores(path), !container && covered(v, spans):
		e.replace(v.Offset, v.End(), `"`+Scrubbed+`"`)
	case v.IsString():
		text := v.Text()
		if scrubbed := s.scrubMatches(text); scrubbed != text {
			e.replace(v.Offset, v.End(), lazyjson.Quote(scrubbed))
		}
	}
	if container && e.done <= v.Offset {
		for member := range v.Members() {
			s.scrubValue(e, member.Value, childPath(v, path, member), spans)
		}
	}
}

// ignores reports whether a key of the rules is the end of path, as it is
// (items[2].id) or without its indexes (items.id).
func (s *Scrubber) ignores(path string) bool {
	if s == nil {
		return false
	}
	bare := withoutIndexes(path)
	return slices.ContainsFunc(s.keys, func(key string) bool { return endsIn(path, key) || endsIn(bare, key) })
}

func endsIn(path, key string) bool {
	before, ok := strings.CutSuffix(path, key)
	return ok && (before == "" || before[len(before)-1] == '.')
}

func withoutIndexes(path string) string {
	var bare string
	for {
		before, rest, found := strings.Cut(path, "[")
		if !found {
			return strings.TrimPrefix(bare+path, ".")
		}
		if after := strings.TrimLeft(rest, "0123456789"); after != rest && strings.HasPrefix(after, "]") {
			bare, path = bare+before, after[1:]
		} else {
			bare, path = bare+before+"[", rest
		}
	}
}

// Reader returns src scrubbed: as one text if it is within [DocumentLimit], and
// otherwise line by line, which can fail with [errLongLine].
func (s *Scrubber) Reader(src io.Reader) io.Reader {
	if s == nil {
		return src
	}
	return &scrubbingReader{scrubber: s, src: src}
}

type scrubbingReader struct {
	scrubber *Scrubber
	src      io.Reader
	lines    *bufio.Reader // nil until src has proved too long for one text
	unread   string
	err      error
}

func (r *scrubbingReader) Read(p []byte) (int, error) {
	for r.unread == "" {
		if r.err != nil {
			return 0, r.err
		}
		var text string
		if text, r.err = r.next(); r.err == nil || errors.Is(r.err, io.EOF) {
			r.unread = r.scrubber.String(text)
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *scrubbingReader) next() (string, error) {
	if r.lines == nil {
		start, err := io.ReadAll(io.LimitReader(r.src, DocumentLimit+1))
		if err != nil {
			return "", err
		}
		if len(start) <= DocumentLimit {
			return string(start), io.EOF
		}
		r.lines = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(start), r.src), chunkSize)
	}
	return readLine(r.lines)
}

// readLine returns the next line with its newline, or the last with io.EOF.
func readLine(r *bufio.Reader) (string, error) {
	var line strings.Builder
	for {
		part, err := r.ReadSlice('\n')
		if line.Len()+len(part) > DocumentLimit {
			return "", errLongLine
		}
		line.Write(part)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line.String(), err
		}
	}
}
