// Package lazyjson reads JSON without losing anything that a comparison needs.
//
// [Parse] returns a [Value], which is a span of the source: no tree is built.
// Unlike a decoded value it keeps repeated keys, every digit of a number,
// unpaired surrogates, and its position.
package lazyjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
)

// maxDepth bounds nesting, since each level reads its children's text again.
const maxDepth = 200

const space = " \t\r\n"

// A Value is one valid JSON value.
type Value struct {
	Raw    string // its text, with no space around it
	Offset int    // of Raw in the source
}

// A Member is a child of an object or an array.
type Member struct {
	Key   string // in an object
	Index int    // its position, from 0
	Value Value
}

// Parse reads a source that holds one value and nothing else but space and a
// byte order mark. Its error quotes nothing from the source.
func Parse(source string) (Value, error) {
	rest := strings.TrimLeft(strings.TrimPrefix(source, "\ufeff"), space)
	v := Value{strings.TrimRight(rest, space), len(source) - len(rest)}
	if v.Raw == "" {
		return Value{}, errors.New("it is empty")
	}
	if !json.Valid([]byte(v.Raw)) {
		at := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(v.Raw), new(json.RawMessage))); ok {
			at = max(int(syntax.Offset)-1, 0)
		}
		before := source[:v.Offset+at]
		return Value{}, fmt.Errorf("it stops being JSON at line %d, column %d",
			strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n'))
	}
	if length(v.Raw) < 0 {
		return Value{}, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	return v, nil
}

// Container returns the object or array that starts at source[offset], if a
// valid one does.
func Container(source string, offset int) (Value, bool) {
	rest := source[offset:]
	if rest == "" || rest[0] != '{' && rest[0] != '[' {
		return Value{}, false
	}
	n := length(rest)
	if n < 0 || !json.Valid([]byte(rest[:n])) {
		return Value{}, false
	}
	return Value{rest[:n], offset}, true
}

// length measures the value that s starts with, by its brackets and quotes
// alone. It returns -1 if they do not close.
func length(s string) int {
	if !strings.ContainsAny(s[:1], `{["`) {
		if n := strings.IndexAny(s, ",]}"+space); n >= 0 {
			return n
		}
		return len(s)
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '{', '[':
			if depth++; depth > maxDepth {
				return -1
			}
		case '}', ']':
			depth--
		case '"':
			for i++; i < len(s) && s[i] != '"' && s[i] != '\n'; i++ {
				if s[i] == '\\' {
					i++
				}
			}
			if i >= len(s) || s[i] != '"' {
				return -1
			}
		}
		if depth == 0 {
			return i + 1
		}
	}
	return -1
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.Raw[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.Raw[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.Raw[0] == '"' }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.Raw[0] == '-' || '0' <= v.Raw[0] && v.Raw[0] <= '9' }

// End returns the offset just past v in the source.
func (v Value) End() int { return v.Offset + len(v.Raw) }

// Members yields the children of an object or array in order, and nothing for
// any other value.
func (v Value) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		if !v.IsObject() && !v.IsArray() {
			return
		}
		rest := v.Raw[1:]
		next := func() Value {
			child := Value{rest[:length(rest)], v.End() - len(rest)}
			rest = strings.TrimLeft(rest[len(child.Raw):], ",:"+space)
			return child
		}
		rest = strings.TrimLeft(rest, space)
		for i := 0; len(rest) > 1; i++ {
			member := Member{Index: i}
			if v.IsObject() {
				member.Key = next().Text()
			}
			member.Value = next()
			if !yield(member) {
				return
			}
		}
	}
}

// KeyPath extends a path such as items[2] by an object's key.
func KeyPath(path, key string) string {
	if key == "" {
		key = `""`
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

// IndexPath extends a path such as meta.items by an array's index.
func IndexPath(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
