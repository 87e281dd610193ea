package expect

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/legate-ci/legate/watch/files"
)

type digest = [sha256.Size]byte

// A Ledger remembers what each golden file should hold, over one run with
// --update. A check that wants other content than an earlier one fails, where
// the last writer would otherwise win. The zero Ledger is ready, and safe for
// concurrent use.
type Ledger struct {
	mu     sync.Mutex
	claims map[string]claim
}

type claim struct {
	sum  digest
	line int
}

// claim returns the line of the first check on path, and whether it agrees.
func (l *Ledger) claim(path string, sum digest, line int) (firstLine int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if first, claimed := l.claims[path]; claimed {
		return first.line, first.sum == sum
	}
	if l.claims == nil {
		l.claims = map[string]claim{}
	}
	l.claims[path] = claim{sum, line}
	return line, true
}

// An Update is new content for a golden file: scrubbed, normalised and masked.
// It reads from what was [Observed], so use it before that is closed or changed.
type Update struct {
	Path string // absolute
	Diff string // from the present content; masked

	source target
	opts   Options
	sum    digest
}

// Stream writes the new content to w. It fails if that is no longer what was checked.
func (u Update) Stream(w io.Writer) error {
	content := u.source.content
	if u.source.reopen != nil {
		reopened, file, err := u.source.reopen()
		if err != nil {
			return err
		}
		defer file.Close()
		content = reopened
	}
	sum, err := copySum(w, u.opts.portable(content))
	if err == nil && sum != u.sum {
		return errors.New("the content changed after it was checked")
	}
	return err
}

// Write replaces the golden file atomically, creating its folders if need be.
// The caller has made sure that Path, with its links resolved, is not protected.
// Write goes through no final link and no hard link.
func (u Update) Write() error {
	if err := u.write(); err != nil {
		return fmt.Errorf("cannot update %s: %w", u.Path, err)
	}
	return nil
}

func (u Update) write() error {
	mode := fs.FileMode(0o644)
	switch info, err := os.Lstat(u.Path); {
	case err == nil && !info.Mode().IsRegular():
		return errors.New("it is not a regular file; name the file itself as the golden")
	case err == nil:
		mode = info.Mode().Perm()
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := os.MkdirAll(filepath.Dir(u.Path), 0o777); err != nil {
		return err
	}
	return files.WriteDurably(u.Path, mode, u.Stream)
}

func copySum(w io.Writer, r io.Reader) (digest, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, hash), r)
	return digest(hash.Sum(nil)), err
}
