package manifest

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// plainText returns the file as UTF-8 with LF line ends and no byte order
// mark, however an editor saved it. It reports false if that takes a guess.
func (d *decoder) plainText(raw []byte) ([]byte, bool) {
	const saveAsUTF8 = "save the manifest as UTF-8"
	starts := func(prefix string) bool { return bytes.HasPrefix(raw, []byte(prefix)) }
	text, ok := raw, true
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		d.failf(fileStart(), saveAsUTF8, "the manifest is encoded as UTF-32")
		return nil, false
	case starts("\xff\xfe"), len(raw) > 3 && raw[0] != 0 && raw[1] == 0 && raw[3] == 0:
		text, ok = fromUTF16(raw, binary.LittleEndian)
	case starts("\xfe\xff"), len(raw) > 3 && raw[0] == 0 && raw[1] != 0 && raw[2] == 0:
		text, ok = fromUTF16(raw, binary.BigEndian)
	}
	if !ok {
		d.failf(fileStart(), saveAsUTF8, "the manifest starts as UTF-16, but is not valid UTF-16")
		return nil, false
	}
	text = bytes.TrimLeft(text, "\ufeff")
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		at := cursor{text: text}
		switch {
		case r == utf8.RuneError && size == 1:
			d.failf(at.seek(i), saveAsUTF8, "the byte %#x is not UTF-8; the encoding may be Latin-1 or Windows-1252", text[i])
			return nil, false
		case r == '\u2028', r == '\u2029': // yaml.v3 ends a line here, and editors do not
			d.failf(at.seek(i), `remove it, or write it as an escape in double quotes, such as "\u2028"`, "line separator %U", r)
			return nil, false
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			d.failf(at.seek(i), `remove it, or write it as an escape in double quotes, such as "\u001b"`, "control character %U", r)
			return nil, false
		}
		i += size
	}
	return text, true
}

func fromUTF16(raw []byte, order binary.ByteOrder) ([]byte, bool) {
	if len(raw)%2 != 0 {
		return nil, false
	}
	text := make([]byte, 0, len(raw)/2)
	for ; len(raw) > 0; raw = raw[2:] {
		r := rune(order.Uint16(raw))
		if utf16.IsSurrogate(r) {
			if raw = raw[2:]; len(raw) == 0 {
				return nil, false
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(raw))); r == utf8.RuneError {
				return nil, false
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, true
}

// A cursor turns rising byte offsets into lines and columns, in one pass.
type cursor struct {
	text                 []byte
	offset, line, column int
}

// seek returns an empty node that stands at offset.
func (c *cursor) seek(offset int) *yaml.Node {
	for ; c.offset < min(offset, len(c.text)); c.offset++ {
		switch b := c.text[c.offset]; {
		case b == '\n':
			c.line, c.column = c.line+1, 0
		case utf8.RuneStart(b):
			c.column++
		}
	}
	return &yaml.Node{Line: c.line + 1, Column: c.column + 1}
}

func fileStart() *yaml.Node { return &yaml.Node{Line: 1, Column: 1} }
