package reports

import (
	"reflect"

	"github.com/legate-ci/legate/reports/internal/inert"
)

// Redact passes every string in the report through mask, which hides secrets.
// Digests and fixed words such as a status are left: legate made them, and a
// short secret that happened to occur in one would make the report unreadable.
// Slices and pointers that the report shares with the caller are not written to.
func (r *Report) Redact(mask func(string) string) {
	redactor{mask, map[reflect.Type][]int{}}.walk(reflect.ValueOf(r).Elem())
}

type redactor struct {
	mask   func(string) string
	fields map[reflect.Type][]int // those of a struct that may hold a secret
}

func (d redactor) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() > 0 && v.Type() == reflect.TypeFor[string]() {
			v.SetString(d.mask(v.String()))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			own := reflect.New(v.Type().Elem())
			own.Elem().Set(v.Elem())
			v.Set(own)
			d.walk(own.Elem())
		}
	case reflect.Slice:
		if v.Len() > 0 {
			own := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			reflect.Copy(own, v)
			v.Set(own)
			for i := range own.Len() {
				d.walk(own.Index(i))
			}
		}
	case reflect.Struct:
		for _, i := range d.fieldsOf(v.Type()) {
			d.walk(v.Field(i))
		}
	}
}

func (d redactor) fieldsOf(t reflect.Type) []int {
	fields, ok := d.fields[t]
	if !ok {
		for i := range t.NumField() {
			if t.Field(i).Tag.Get("redact") != "no" {
				fields = append(fields, i)
			}
		}
		d.fields[t] = fields
	}
	return fields
}

// Sanitize makes any text safe to print to a terminal or a CI log. It keeps
// newlines and tabs. It spells out, with backslashes, other control codes,
// direction overrides, bytes that are not UTF-8, workflow commands and the
// lines that announce a pass. Give it whole lines: pieces can join into a command.
func Sanitize(text string) string { return inert.Text(text) }

// SanitizeLine is [Sanitize] for text that has to stay on one line, such as a name.
func SanitizeLine(text string) string { return inert.Line(text) }
