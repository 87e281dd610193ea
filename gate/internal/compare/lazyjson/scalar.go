package lazyjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// SameScalar reports whether a and b are the same string, number, boolean or
// null, however each is spelled. Numbers are compared exactly, by value.
func SameScalar(a, b Value) bool {
	switch {
	case a.Raw == b.Raw:
		return true
	case a.IsString() && b.IsString():
		return a.Text() == b.Text()
	case a.IsNumber() && b.IsNumber():
		return canonical(a.Raw) == canonical(b.Raw)
	}
	return false
}

// canonical spells a number as significant digits and an exponent, so that
// 1e999999999 costs no more than its text.
func canonical(number string) string {
	unsigned, negative := strings.CutPrefix(strings.ToLower(number), "-")
	mantissa, power, _ := strings.Cut(unsigned, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponent := big.NewInt(int64(len(digits) - len(significant) - len(fraction)))
	if given, ok := new(big.Int).SetString(power, 10); ok {
		exponent.Add(exponent, given)
	}
	return fmt.Sprint(negative, " ", significant, "e", exponent)
}

// Text decodes a string. Invalid UTF-8 stays as it is, and an unpaired
// surrogate gets three bytes of its own, so that different strings stay different.
func (v Value) Text() string {
	rest := v.Raw[1 : len(v.Raw)-1]
	if !strings.Contains(rest, `\`) {
		return rest
	}
	text := make([]byte, 0, len(rest))
	for {
		plain, escape, found := strings.Cut(rest, `\`)
		text = append(text, plain...)
		if !found {
			return string(text)
		}
		if i := strings.IndexByte(`"\/bfnrt`, escape[0]); i >= 0 {
			text, rest = append(text, "\"\\/\b\f\n\r\t"[i]), escape[1:]
			continue
		}
		r := codeUnit(escape[1:5])
		rest = escape[5:]
		if strings.HasPrefix(rest, `\u`) {
			if pair := utf16.DecodeRune(r, codeUnit(rest[2:6])); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		if utf16.IsSurrogate(r) {
			text = append(text, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
}

func codeUnit(hex string) rune {
	unit, _ := strconv.ParseUint(hex, 16, 16) // the value is valid JSON
	return rune(unit)
}

// Quote is the inverse of [Value.Text].
func Quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch i := strings.IndexByte("\"\\\n\r\t", c); {
		case i >= 0:
			quoted = append(quoted, '\\', `"\nrt`[i])
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\u%04x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// Compact returns v's text on one line.
func (v Value) Compact() string {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(v.Raw)); err != nil {
		return v.Raw
	}
	return compact.String()
}
