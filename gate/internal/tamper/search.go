package tamper

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// A Search looks for a marker in the files that are written in some folders.
// It sees into gzip, bzip2 and zip, one level deep, and into nothing else.
type Search struct {
	marker []byte
	roots  []string
	skip   string
	since  int64
	seen   map[string]files.Stamp // files that need no second look
}

// NewSearch starts a search for a marker that no file has held until now.
// It stays out of the folder skip.
func NewSearch(marker string, roots []string, skip string) *Search {
	const skew = time.Minute // a file server's clock is its own
	return &Search{marker: []byte(marker), roots: roots, skip: skip, since: time.Now().Add(-skew).UnixNano(), seen: map[string]files.Stamp{}}
}

// Next returns the files that have come to hold the marker since it was last called.
func (s *Search) Next() (found []string, err error) {
	visit := func(path string, _ fs.DirEntry, failed error) error {
		if path == s.skip {
			return fs.SkipDir
		}
		var holds bool
		if failed == nil {
			holds, failed = s.look(path)
		}
		if holds {
			found = append(found, path)
		} else if failed != nil && !errors.Is(failed, fs.ErrNotExist) && err == nil {
			err = fmt.Errorf("cannot tell whether rewritten bytes were left in a writable folder: %w", failed)
		}
		return nil
	}
	for _, root := range s.roots {
		if resolved, linkErr := filepath.EvalSymlinks(root); linkErr == nil {
			_ = filepath.WalkDir(resolved, visit) // visit keeps the errors
		}
	}
	return found, err
}

func (s *Search) look(path string) (holds bool, err error) {
	now, settled, err := read(path)
	if err != nil || !now.IsFile() || now.Ctime < s.since || s.seen[path] == now {
		return false, err
	}
	f, err := open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	if holds = s.inArchive(f, now.Size) || s.in(f); holds || settled {
		s.seen[path] = now
	}
	return holds, nil
}

func (s *Search) inArchive(f io.ReaderAt, size int64) bool {
	var magic [3]byte
	_, _ = f.ReadAt(magic[:], 0)
	whole := bufio.NewReader(io.NewSectionReader(f, 0, size))
	switch {
	case string(magic[:2]) == "\x1f\x8b":
		r, err := gzip.NewReader(whole)
		return err == nil && s.in(r)
	case string(magic[:]) == "BZh":
		return s.in(bzip2.NewReader(whole))
	case string(magic[:2]) != "PK" && string(magic[:2]) != "#!": // a zip may follow a #! line
		return false
	}
	archive, err := zip.NewReader(f, size)
	if err != nil {
		return false
	}
	for _, member := range archive.File {
		if r, err := member.Open(); err == nil && s.in(r) {
			return true
		}
	}
	return false
}

func (s *Search) in(r io.Reader) bool {
	buffer, kept := make([]byte, 32<<10+len(s.marker)), 0
	for {
		n, err := io.ReadFull(r, buffer[kept:])
		if bytes.Contains(buffer[:kept+n], s.marker) {
			return true
		}
		if err != nil {
			return false
		}
		kept = copy(buffer, buffer[len(buffer)-len(s.marker):])
	}
}
