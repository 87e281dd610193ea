package fsys

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A Store is a private folder that holds copies under their full paths:
// the copy of /a/b is Root/a/b. Nothing is durable before Flush.
type Store struct {
	Root  string // a real path; it is made when first needed
	at    Cursor
	dirty map[string]bool
}

// Close releases the store's descriptor.
func (s *Store) Close() { s.at.Close() }

// Path returns where the copy of path lies.
func (s *Store) Path(path string) string { return Join(s.Root, path[1:]) }

// Open opens the copy of path for reading.
func (s *Store) Open(path string) (int, error) { return s.at.Open(Split(s.Path(path))) }

// PutFile stores an open file as the copy of path and returns its digest.
func (s *Store) PutFile(path string, src int, size int64, buf []byte) (Sum, error) {
	digest := sha256.New()
	err := s.create(path, func(dst *os.File) error { return files.CopyData(dst, src, size, buf, digest) })
	return Sum(digest.Sum(nil)), err
}

// Move takes a file out of an open folder, as the copy of path. It fails if the store is on another mount.
func (s *Store) Move(path string, from int, name string) error {
	dir, base := Split(s.Path(path))
	if err := s.mkdirAll(dir); err != nil {
		return err
	}
	at, err := s.at.Dir(dir)
	if err != nil {
		return err
	}
	s.touch(dir)
	return unix.Renameat(from, name, at, base)
}

// PutText stores text as the copy of path.
func (s *Store) PutText(path, text string) error {
	return s.create(path, func(dst *os.File) error {
		_, err := io.WriteString(dst, text)
		return err
	})
}

// PutDir stores an empty folder as the copy of path.
func (s *Store) PutDir(path string) error { return s.mkdirAll(s.Path(path)) }

func (s *Store) create(path string, fill func(*os.File) error) error {
	dir, name := Split(s.Path(path))
	if err := s.mkdirAll(dir); err != nil {
		return err
	}
	dst, err := s.at.OpenFile(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(dst), dst.Close()); err != nil {
		if at, dirErr := s.at.Dir(dir); dirErr == nil {
			_ = unix.Unlinkat(at, name, 0) // half a copy only takes room
		}
		return err
	}
	s.touch(dir)
	s.touch(Join(dir, name))
	return nil
}

func (s *Store) mkdirAll(path string) error {
	if _, err := s.at.Dir(path); !errors.Is(err, unix.ENOENT) {
		return err
	}
	dir, name := Split(path)
	if err := s.mkdirAll(dir); err != nil {
		return err
	}
	at, err := s.at.Dir(dir)
	if err != nil {
		return err
	}
	s.touch(dir)
	if err := unix.Mkdirat(at, name, 0o700); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

func (s *Store) touch(path string) {
	if s.dirty == nil {
		s.dirty = map[string]bool{}
	}
	if len(s.dirty) <= maxSyncs {
		s.dirty[path] = true
	}
}

// Flush makes all that was stored durable.
func (s *Store) Flush() error {
	defer clear(s.dirty)
	return Sync(s.dirty)
}
