// Package yamlout writes structs as YAML. Its one verb is [Encode].
//
// yaml.v3 holds a whole document in memory and takes longer over a leg than
// the leg takes to be checked. This encoder streams, and its output is safe to
// print: see package inert. It reads the same struct tags, and handles
// strings, integers, booleans, slices, structs and pointers to those.
package yamlout

import (
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/reports/internal/inert"
)

const flushAt = 32 << 10

// Encode writes the struct that v points to as one document. Its own fields
// start lines at the left margin, and nothing else does.
//
// A field tagged prose:"yes" has bytes that are not UTF-8 spelled out, so
// that it stays readable. Every other value reads back exactly.
func Encode(w io.Writer, v any) error {
	e := encoder{w: w, layouts: map[reflect.Type]*layout{}}
	e.mapping(reflect.ValueOf(v).Elem(), 0, false)
	e.flush()
	return e.err
}

type encoder struct {
	w       io.Writer
	buf     []byte
	err     error
	layouts map[reflect.Type]*layout
}

// A layout is how one struct type is written.
type layout struct {
	fields []field
	flat   bool // a few scalars, which fit on one line
}

type field struct {
	key       string
	omitEmpty bool
	onlyNil   bool // a slice with an IsZero method: empty is not omitted
	prose     bool
}

func (e *encoder) layoutOf(t reflect.Type) *layout {
	if l := e.layouts[t]; l != nil {
		return l
	}
	l := &layout{flat: t.NumField() <= 5, fields: make([]field, t.NumField())}
	for i := range l.fields {
		f := t.Field(i)
		key, options, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		l.fields[i] = field{
			key:       key,
			omitEmpty: options == "omitempty",
			onlyNil:   f.Type.Implements(reflect.TypeFor[interface{ IsZero() bool }]()),
			prose:     f.Tag.Get("prose") != "",
		}
		l.flat = l.flat && isScalar(f.Type.Kind()) && !l.fields[i].prose
	}
	e.layouts[t] = l
	return l
}

func isScalar(k reflect.Kind) bool {
	return k != reflect.Struct && k != reflect.Slice && k != reflect.Pointer
}

func (f *field) omits(v reflect.Value) bool {
	if f.omitEmpty && v.Kind() == reflect.Slice && !f.onlyNil {
		return v.Len() == 0
	}
	return f.omitEmpty && v.IsZero()
}

// mapping writes a struct a field to a line. If it is an item of a list, its
// first field goes on the line that the dash began.
func (e *encoder) mapping(v reflect.Value, indent int, isItem bool) {
	fields := e.layoutOf(v.Type()).fields
	empty := true
	for i := range fields {
		f, value := &fields[i], v.Field(i)
		if f.omits(value) {
			continue
		}
		if empty && isItem {
			e.buf = append(e.buf, ' ')
		} else {
			if empty && indent > 0 {
				e.buf = append(e.buf, '\n')
			}
			e.buf = appendIndent(e.buf, indent)
		}
		empty = false
		e.buf = append(append(e.buf, f.key...), ':')
		e.value(value, indent+2, f.prose, false)
	}
	if empty {
		e.buf = append(e.buf, " {}\n"...)
	}
}

// value finishes the line that a key or a dash began.
func (e *encoder) value(v reflect.Value, indent int, prose, isItem bool) {
	v = reflect.Indirect(v)
	switch kind := v.Kind(); {
	case kind == reflect.Struct && !e.layoutOf(v.Type()).flat:
		e.mapping(v, indent, isItem)
	case kind == reflect.Slice && v.Len() > 0 && (prose || !isScalar(v.Type().Elem().Kind())):
		e.buf = append(e.buf, '\n')
		for i := range v.Len() {
			e.buf = append(appendIndent(e.buf, indent), '-')
			e.value(v.Index(i), indent+2, prose, true)
			if len(e.buf) >= flushAt {
				e.flush()
			}
		}
	case kind == reflect.String && prose:
		e.buf = appendProse(append(e.buf, ' '), inert.UTF8(v.String()), indent)
	default:
		e.buf = append(e.buf, ' ')
		e.flow(v)
		e.buf = append(e.buf, '\n')
	}
}

// flow writes a value on one line.
func (e *encoder) flow(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		e.buf = appendString(e.buf, v.String())
	case reflect.Bool:
		e.buf = strconv.AppendBool(e.buf, v.Bool())
	case reflect.Slice:
		e.buf = append(e.buf, '[')
		for i := range v.Len() {
			if i > 0 {
				e.buf = append(e.buf, ", "...)
			}
			e.flow(v.Index(i))
		}
		e.buf = append(e.buf, ']')
	case reflect.Struct:
		e.buf = append(e.buf, '{')
		separator := ""
		for i, f := range e.layoutOf(v.Type()).fields {
			if !f.omits(v.Field(i)) {
				e.buf = append(append(append(e.buf, separator...), f.key...), ": "...)
				e.flow(v.Field(i))
				separator = ", "
			}
		}
		e.buf = append(e.buf, '}')
	default:
		e.buf = strconv.AppendInt(e.buf, v.Int(), 10)
	}
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.w.Write(e.buf)
	}
	e.buf = e.buf[:0]
}

func appendIndent(out []byte, n int) []byte {
	for range n {
		out = append(out, ' ')
	}
	return out
}
