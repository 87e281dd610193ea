package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"
)

// jsonDocument parses JSON into the tree that YAML would give. JSON is nearly
// YAML, but yaml.v3 rejects some of its tabs, escapes and long keys.
func (d *decoder) jsonDocument(text []byte) *yaml.Node {
	p := jsonParser{tokens: json.NewDecoder(bytes.NewReader(text)), at: cursor{text: text}}
	p.tokens.UseNumber()
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		at := p.at.seek(int(syntax.Offset) - 1)
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			d.failf(at, "", "nesting is deeper than the limit of %d levels", maxDepth)
		} else {
			d.failf(at, "JSON is one value, with no comments and no trailing commas", "invalid JSON: %v", syntax)
		}
		return nil
	}
	root, err := p.value()
	if err != nil {
		d.failf(root, "", "invalid JSON: %v", err)
		return nil
	}
	return root
}

type jsonParser struct {
	tokens *json.Decoder
	at     cursor
}

func (p *jsonParser) value() (*yaml.Node, error) {
	rest := bytes.TrimLeft(p.at.text[p.tokens.InputOffset():], " \t\n,:")
	n := p.at.seek(len(p.at.text) - len(rest))
	token, err := p.tokens.Token()
	n.Kind = yaml.ScalarNode
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = "!!null", "null"
	case string:
		n.Tag, n.Value, n.Style = "!!str", token, yaml.DoubleQuotedStyle
	case bool:
		n.Tag, n.Value = "!!bool", fmt.Sprint(token)
	case json.Number:
		n.Tag, n.Value = "!!float", token.String()
	case json.Delim:
		n.Kind = yaml.MappingNode
		if token == '[' {
			n.Kind = yaml.SequenceNode
		}
		for p.tokens.More() {
			child, err := p.value()
			if err != nil {
				return child, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.tokens.Token()
	}
	return n, err
}

// jsonValue decodes the value of a `json` matcher, keeping numbers exact.
func (d *decoder) jsonValue(n *yaml.Node) any {
	switch {
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for _, f := range d.pairs(n) {
			object[f.name()] = d.jsonValue(f.value)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		array := make([]any, len(n.Content))
		for i, item := range n.Content {
			array[i] = d.jsonValue(item)
		}
		return array
	case isBlank(n):
		d.failf(n, "write null if that is the value to find", "a value is missing in json")
		return nil
	case n.Tag == "!!null":
		return nil
	case n.Tag == "!!bool":
		return strings.EqualFold(n.Value, "true")
	case n.Style == 0 && strings.Trim(n.Value, "0123456789+-.eE") == "" && json.Valid([]byte(n.Value)):
		return json.Number(n.Value)
	case n.Tag == "!!int", n.Tag == "!!float":
		d.failf(n, "write it in plain decimal, or in quotes if it is a string", "%s is not a JSON number", quote(n.Value))
	}
	return n.Value
}
