package reports

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"gopkg.in/yaml.v3"
)

// Limits on a report that is read.
const (
	maxSize    = 16 << 20  // of a report in any layout
	maxOwnSize = 512 << 20 // of one that is laid out as legate wrote it, and can be parsed in parts
	maxLegs    = 50_000
	maxDepth   = 32
	maxKeys    = 1000 // in one mapping: the decoder compares each with every other

	partSize = 256 << 10
)

var (
	errTooManyLegs = errors.New("it has more than 50,000 legs, which is the limit")
	errForeign     = errors.New("it is not a legate report")
)

// Read opens a report.yaml, or the one in a report folder. Fields that it does
// not know are ignored. It checks the file's form only: whether the report is
// a pass, and of what, is for [Verify] to say.
func Read(path string) (*Report, error) { return ReadChecked(path, nil) }

// ReadChecked is [Read], but first gives check the file's path and the very bytes
// that are then parsed, as a signature needs. An error of check's is returned as it is.
func ReadChecked(path string, check func(file string, data []byte) error) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, yamlName)
	}
	var r *Report
	var data []byte
	in, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not hang it
	if err == nil {
		defer in.Close()
		data, err = readBytes(in)
	}
	if err == nil && check != nil {
		if err := check(path, data); err != nil {
			return nil, err
		}
	}
	if err == nil {
		r, err = decodeFile(data)
	}
	if name := filepath.Base(path); err != nil && (name == textName || name == junitName) {
		err = fmt.Errorf("only %s can be read back: name that, or its folder", yamlName)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the report %s: %w", path, cause(err))
	}
	return r, nil
}

func readFile(in *os.File) (*Report, error) {
	data, err := readBytes(in)
	if err != nil {
		return nil, err
	}
	return decodeFile(data)
}

func readBytes(in *os.File) ([]byte, error) {
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	limit := int64(maxSize)
	if hasOwnLayout(in, info.Size()) {
		limit = maxOwnSize
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("it is larger than %d MiB, which is the limit", limit>>20)
	}
	data := make([]byte, info.Size())
	_, err = in.ReadAt(data, 0)
	return data, err
}

func decodeFile(data []byte) (*Report, error) {
	if len(data) > partSize && hasOwnLayout(bytes.NewReader(data), int64(len(data))) {
		return decodeInParts(data)
	}
	return decode(data)
}

// hasOwnLayout reports whether the file has the first and last lines that [Report.YAML] gives it.
func hasOwnLayout(in io.ReaderAt, size int64) bool {
	head, tail := make([]byte, len(yamlMark)), make([]byte, min(size, 256))
	_, headErr := in.ReadAt(head, 0)
	_, tailErr := in.ReadAt(tail, size-int64(len(tail)))
	_, counts, _ := bytes.Cut(tail, []byte("\ncounts: {"))
	_, after, closed := bytes.Cut(counts, []byte("}\n"))
	return headErr == nil && tailErr == nil && string(head) == yamlMark && closed && len(after) == 0
}

// decodeInParts parses the legs a few at a time. The parser's tree of a whole
// file takes some thirty times the file's size.
func decodeInParts(data []byte) (*Report, error) {
	item := []byte("\n  - ")
	head, rest, found := bytes.Cut(data, []byte("\nlegs:\n"))
	end := bytes.LastIndex(rest, []byte("\ncounts: {"))
	if !found || end < 0 {
		return decode(data)
	}
	legs, tail := rest[:end+1], rest[end+1:]
	n := bytes.Count(legs, item) + 1
	if n > maxLegs {
		return nil, errTooManyLegs
	}
	r, err := decode(bytes.Join([][]byte{head, []byte("\nlegs: []\n"), tail}, nil))
	if err != nil {
		return nil, err
	}
	r.Legs = make([]Leg, 0, n)
	for len(legs) > 0 {
		size := len(legs)
		if next := bytes.Index(legs[min(partSize, size):], item); next >= 0 {
			size = partSize + next + 1
		}
		var part []Leg
		node, err := parse(legs[:size], 0) // legate writes no aliases
		if err == nil {
			err = node.Decode(&part)
		}
		if err != nil {
			return nil, fmt.Errorf("in the part that starts with leg %d: %w", len(r.Legs)+1, err)
		}
		if r.Legs, legs = append(r.Legs, part...), legs[size:]; len(r.Legs) > maxLegs {
			return nil, errTooManyLegs
		}
	}
	return r, nil
}

func decode(data []byte) (*Report, error) {
	root, err := parse(data, maxSize)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, errForeign
	}
	field := map[string]*yaml.Node{}
	for i := 0; i < len(root.Content); i += 2 {
		field[root.Content[i].Value] = root.Content[i+1]
	}
	switch version := field["version"]; {
	case version == nil || field["verdict"] == nil:
		return nil, errForeign
	case version.Value != strconv.Itoa(Version):
		return nil, fmt.Errorf("its version is %q and this legate reads version %d: use the legate that wrote it", clip(version.Value, 20), Version)
	case field["legs"] == nil || field["counts"] == nil || field["counts"].Kind != yaml.MappingNode:
		return nil, errors.New("it lacks its legs or its counts: it was cut short, or is not a legate report")
	case len(field["legs"].Content) > maxLegs:
		return nil, errTooManyLegs
	}
	r := new(Report)
	if err := root.Decode(r); err != nil {
		return nil, fmt.Errorf("it is damaged: %s", clip(err.Error(), 500))
	}
	switch r.Verdict {
	case VerdictPass, VerdictFail, VerdictRefused, VerdictIncomplete:
		return r, nil
	}
	return nil, fmt.Errorf("%q is not a verdict", clip(string(r.Verdict), 20))
}

// parse returns the one document in data, if its aliases stand for no more than aliasBudget bytes.
func parse(data []byte, aliasBudget int) (*yaml.Node, error) {
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, fmt.Errorf("it was cut short, or is not a legate report: %w", err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds more than one YAML document")
	}
	return doc.Content[0], checkShape(doc.Content[0], 0, false, &aliasBudget)
}

// checkShape walks the tree as the decoder would, and charges what it reaches through an alias to budget.
func checkShape(n *yaml.Node, depth int, aliased bool, budget *int) error {
	const nodeCost = 64
	if aliased {
		if *budget -= nodeCost + len(n.Value); *budget < 0 {
			return errors.New("its YAML aliases expand beyond the limit")
		}
	}
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: it is nested more than %d deep, which is the limit", n.Line, maxDepth)
	case n.Kind == yaml.MappingNode && len(n.Content) > 2*maxKeys:
		return fmt.Errorf("line %d: a mapping has more than %d keys, which is the limit", n.Line, maxKeys)
	case n.Kind == yaml.AliasNode:
		return checkShape(n.Alias, depth+1, true, budget)
	}
	for _, child := range n.Content {
		if err := checkShape(child, depth+1, aliased, budget); err != nil {
			return err
		}
	}
	return nil
}
