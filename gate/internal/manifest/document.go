package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// document parses the file into a tree that is within the limits and holds no
// alias nodes. It returns nil after a problem that leaves nothing to read.
func (d *decoder) document(raw []byte) *yaml.Node {
	text, ok := d.plainText(raw)
	if !ok {
		return nil
	}
	d.lines = sync.OnceValue(func() []string { return strings.Split(string(text), "\n") })
	var root *yaml.Node
	switch content := bytes.TrimSpace(text); {
	case bytes.HasPrefix(content, []byte("```")):
		d.failf(fileStart(), "remove the lines of backquotes", "the manifest is inside a Markdown code fence")
	case d.hasTooManyLegs(text):
	case len(content) > 0 && strings.EqualFold(filepath.Ext(d.file), ".json"), json.Valid(text):
		root = d.jsonDocument(text)
	default:
		root = d.yamlDocument(text)
	}
	if root == nil {
		return nil
	}
	walk := treeWalk{decoder: d, anchored: map[*yaml.Node]extent{}, bangs: bangs(text)}
	if _, ok := walk.measure(root, 0); !ok {
		return nil
	}
	return root
}

func (d *decoder) yamlDocument(text []byte) *yaml.Node {
	docs, err := parseYAML(text)
	if err != nil {
		if eased := forParser(text); !bytes.Equal(eased, text) {
			text = eased
			docs, err = parseYAML(text)
		}
	}
	switch {
	case err != nil:
		d.syntaxError(text, err)
	case len(docs) == 0:
		d.failf(fileStart(), "write one with `legate init SCRIPT`", "the manifest is empty")
	case len(docs) > 1:
		d.failf(docs[1], "a manifest is one document: remove the `---` and join them, or use two files", "a second YAML document starts here")
	default:
		return docs[0].Content[0]
	}
	return nil
}

// parseYAML returns the first two documents that are not empty.
func parseYAML(text []byte) (docs []*yaml.Node, err error) {
	for stream := yaml.NewDecoder(bytes.NewReader(text)); len(docs) < 2; {
		doc := new(yaml.Node)
		if err := stream.Decode(doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && !isBlank(doc.Content[0]) {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// An extent is the size that a node has once its aliases are expanded.
type extent struct{ nodes, bytes, depth int }

// A treeWalk does the checks that yaml.v3 leaves out when it returns nodes.
type treeWalk struct {
	*decoder
	anchored map[*yaml.Node]extent // finished nodes that an alias may name
	bangs    map[[2]int]bool
}

// measure returns n's extent in time linear in the file, and replaces each
// alias below n with the node that it names.
func (w *treeWalk) measure(n *yaml.Node, depth int) (extent, bool) {
	size := extent{nodes: 1, bytes: len(n.Value)}
	if n.Kind == yaml.AliasNode {
		var finished bool
		if size, finished = w.anchored[n.Alias]; !finished {
			w.failf(n, "", "the alias *%s is inside the value that it names", n.Value)
			return size, false
		}
	}
	if depth+size.depth > maxDepth {
		w.failf(n, "", "nesting is deeper than the limit of %d levels", maxDepth)
		return size, false
	}
	w.checkTag(n)
	for i, child := range n.Content {
		sub, ok := w.measure(child, depth+1)
		if !ok {
			return size, false
		}
		size = extent{size.nodes + sub.nodes, size.bytes + sub.bytes, max(size.depth, sub.depth+1)}
		if size.nodes > maxNodes || size.bytes > maxExpanded {
			w.failf(child, "put what legs share under `defaults`, or split the gate",
				"with its aliases expanded, the manifest is over the limit of %d values or %d MiB", maxNodes, maxExpanded>>20)
			return size, false
		}
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
	}
	if n.Anchor != "" {
		w.anchored[n] = size
	}
	return size, true
}

// checkTag refuses tags, since YAML drops them from the text: `! grep -q x`
// would lose its "!" and test the opposite.
func (w *treeWalk) checkTag(n *yaml.Node) {
	standard := []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}
	var tag string
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(standard, n.Tag):
		tag = n.Tag
	case n.Kind == yaml.ScalarNode && w.bangs[[2]int{n.Line, n.Column}]:
		tag = "!"
	default:
		return
	}
	w.failf(n, "put the whole value in quotes", "YAML reads %s as a tag, and not as part of the text", quote(tag))
}

// bangs finds the line and column of each lone "!", a tag of which yaml.v3
// leaves no trace in the node.
func bangs(text []byte) map[[2]int]bool {
	found := map[[2]int]bool{}
	at := cursor{text: text}
	for i, b := range text {
		if b == '!' && (i+1 == len(text) || text[i+1] <= ' ') {
			n := at.seek(i)
			found[[2]int{n.Line, n.Column}] = true
		}
	}
	return found
}
