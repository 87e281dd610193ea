package deploy

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/legate-ci/legate/watch/files"
)

// keep saves a file or link that is in the state s where nothing prunes it:
// below the folder r.kept, which it makes for the first.
func (r *record) keep(name string, s state, open func() (*os.File, error)) error {
	if s.Type == typeAbsent {
		return nil
	}
	if r.kept == "" {
		// Each attempt has a folder of its own, so that none overwrites another's copies.
		r.kept = filepath.Join(filepath.Dir(r.dir), keptFolder, r.id()+"-"+rand.Text()[:4])
	}
	path := filepath.Join(r.kept, name)
	if err := makeFolders(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if s.Type == typeLink {
		return errors.Join(os.Symlink(string(s.Link), path), files.SyncDir(os.Open(filepath.Dir(path))))
	}
	f, err := open()
	if err != nil {
		return err
	}
	defer f.Close()
	return files.WriteDurably(path, 0o600, func(w io.Writer) error { return copyExpecting(w, f, s.SHA256) })
}

// keepBackup keeps what file i was before the change.
func (r *record) keepBackup(i int) error {
	e := r.Files[i]
	return r.keep(string(e.Name), e.Before, func() (*os.File, error) { return os.Open(r.backup(i)) })
}
