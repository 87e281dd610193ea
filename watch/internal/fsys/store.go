package fsys

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A Sum is a SHA-256 digest.
type Sum = [sha256.Size]byte

// Hash returns the digest of an open file up to size, the bound that stops it chasing a writer.
func Hash(ctx context.Context, fd int, size int64, buf []byte) (sum Sum, err error) {
	hash := sha256.New()
	for offset := int64(0); offset < size; {
		n, err := unix.Pread(fd, buf[:min(int64(len(buf)), size-offset)], offset)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return sum, err
		} else if n == 0 {
			break
		}
		hash.Write(buf[:n])
		offset += int64(n)
	}
	hash.Sum(sum[:0])
	return sum, nil
}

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

// Beyond this many files, one sync of the file system beats one of each.
const maxSyncs = 128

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

// Sync makes files and folders durable. It passes over those that are gone,
// that may not be opened, or whose file system has nothing to sync.
func Sync(paths map[string]bool) error {
	var at Cursor
	defer at.Close()
	whole := map[uint64]bool{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		dir, name := Split(path)
		fd, err := at.Open(dir, cmp.Or(name, "."))
		if Absent(err) || errors.Is(err, unix.EACCES) {
			continue
		} else if err != nil {
			return &os.PathError{Op: "sync", Path: path, Err: err}
		}
		f := os.NewFile(uintptr(fd), path)
		st, err := files.Fstat(fd)
		if len(paths) <= maxSyncs {
			err = f.Sync()
		} else if err == nil && !whole[st.Dev] {
			whole[st.Dev], err = true, syncAll(fd)
		}
		f.Close()
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil
}
