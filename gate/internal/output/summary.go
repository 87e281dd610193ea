package output

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"unicode/utf8"
)

// excerptSize is how much an [Excerpt] keeps of each end.
const excerptSize = 8 << 10

// Digest returns the size and the hexadecimal SHA-256 of c after r's
// replacements. With a [Join] for r, it depends neither on where the sandbox
// was nor on a secret, which could otherwise be guessed against it.
func Digest(c Content, r *Replacer) (size int64, sum string, err error) {
	if Size(c) <= chunkSize {
		all, err := Bytes(c)
		if err != nil {
			return 0, "", err
		}
		all = r.Bytes(all)
		digest := sha256.Sum256(all)
		return int64(len(all)), hex.EncodeToString(digest[:]), nil
	}
	hash := sha256.New()
	if size, err = io.Copy(hash, r.Reader(Open(c))); err != nil {
		return 0, "", err
	}
	return size, hex.EncodeToString(hash.Sum(nil)), nil
}

// Excerpt returns the first and last 8 KiB of c, and between them a line that
// says how much is left out. r's replacements come before the cut, so the cut
// cannot leave part of a secret.
func Excerpt(c Content, r *Replacer) (string, error) { return Ends(c, r, excerptSize) }

// Ends is [Excerpt] with at most n bytes of each end.
func Ends(c Content, r *Replacer, n int) (string, error) {
	e := ends{n: n}
	buffer := make([]byte, min(Size(c)+1, chunkSize))
	if _, err := io.CopyBuffer(&e, r.Reader(Open(c)), buffer); err != nil {
		return "", err
	}
	if e.total <= int64(2*n) {
		return string(e.head) + string(e.tail), nil
	}
	head, tail := e.head, e.tail
	for i := len(head) - 1; i >= max(0, len(head)-utf8.UTFMax); i-- {
		if utf8.RuneStart(head[i]) {
			if !utf8.FullRune(head[i:]) {
				head = head[:i]
			}
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", head, e.total-int64(len(head)+len(tail)), tail), nil
}

// ends keeps the first n bytes written to it, and the last n of the rest.
type ends struct {
	n          int
	head, tail []byte
	total      int64
}

func (e *ends) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	room := min(e.n-len(e.head), len(p))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[max(room, len(p)-e.n):]...)
	if extra := len(e.tail) - e.n; extra > 0 {
		e.tail = append(e.tail[:0], e.tail[extra:]...)
	}
	return len(p), nil
}
