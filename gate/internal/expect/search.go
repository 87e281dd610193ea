package expect

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/streammatch"
)

// chunkSize is how much content is searched at a time.
const chunkSize = 256 << 10

// index returns where needle first occurs in content, or -1.
func index(content output.Content, needle string) (int64, error) {
	if output.Size(content) > chunkSize {
		return indexStream(output.Open(content), needle)
	}
	all, err := output.Bytes(content)
	return int64(bytes.Index(all, []byte(needle))), err
}

func indexStream(r io.Reader, needle string) (int64, error) {
	sought := []byte(needle)
	window := make([]byte, 0, chunkSize+2*len(needle))
	for start := int64(0); ; {
		n, err := r.Read(window[len(window):cap(window)])
		window = window[:len(window)+n]
		if i := bytes.Index(window, sought); i >= 0 {
			return start + int64(i), nil
		}
		if err == io.EOF {
			return -1, nil
		} else if err != nil {
			return -1, err
		}
		if searched := len(window) - len(needle); searched > 0 {
			window, start = append(window[:0], window[searched:]...), start+int64(searched)
		}
	}
}

// lineWith returns the line on which needle first occurs in a stream, or the
// part of it nearest the needle. It returns "" if there is none.
func lineWith(open func() io.Reader, needle string) (string, error) {
	at, err := indexStream(open(), needle)
	if at < 0 {
		return "", err
	}
	r, before := open(), min(at, shownSize/4)
	if _, err := io.CopyN(io.Discard, r, at-before); err != nil {
		return "", err
	}
	around, err := io.ReadAll(io.LimitReader(r, shownSize))
	line, _, _ := bytes.Cut(around[bytes.LastIndexByte(around[:min(int(before), len(around))], '\n')+1:], []byte("\n"))
	return strings.ToValidUTF8(string(line), "\ufffd"), err
}

// match reports whether pattern matches anywhere in content.
func match(content output.Content, pattern *regexp.Regexp) (bool, error) {
	if output.Size(content) <= chunkSize {
		all, err := output.Bytes(content)
		return pattern.Match(all), err
	}
	return streammatch.Match(pattern, output.Open(content))
}
