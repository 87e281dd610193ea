package compare

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/watch/files"
)

// snapshotLimit bounds the content that is kept for one side. Further files get only a digest.
const snapshotLimit = 64 << 20

// A Root is something to put in a [Snapshot].
type Root struct {
	Path   string   // absolute; it need not exist
	Tree   bool     // record the files under it, but not the folders that hold them
	Except []string // absolute paths under it to leave out
}

// A Snapshot is the files of one side, kept so that the side's sandbox can go.
type Snapshot struct {
	entries map[string]entry // by normalised path, which pairs it with the other side's
	spool   *output.Spool
}

// An entry is what a snapshot knows of one path. The zero value is a path that it does not hold.
type entry struct {
	kind       string // such as "a folder"; a link's includes its target
	mode       fs.FileMode
	sum        [sha256.Size]byte // of a file's normalised content
	size       int64
	content    output.Content // nil if too big to keep
	unreadable bool
}

// TakeSnapshot records roots as they are in fsys, whose root stands for "/". It
// follows no final link, and spools content in dir. What it may not read is
// recorded as such, and never compares equal. The caller closes the snapshot.
func TakeSnapshot(fsys fs.FS, roots []Root, normaliser *output.Replacer, dir string) (*Snapshot, error) {
	t := taker{&Snapshot{map[string]entry{}, output.NewSpool(dir)}, fsys, normaliser}
	for _, root := range roots {
		if err := t.take(root, root.Path); err != nil {
			t.Close()
			return nil, fmt.Errorf("recording %s: %w", root.Path, err)
		}
	}
	return t.Snapshot, nil
}

// Close frees the snapshot's content. It may be called on nil.
func (s *Snapshot) Close() error {
	if s == nil {
		return nil
	}
	return s.spool.Close()
}

// A taker fills a snapshot.
type taker struct {
	*Snapshot
	fsys       fs.FS
	normaliser *output.Replacer
}

func (t taker) take(root Root, file string) error {
	if slices.Contains(root.Except, file) {
		return nil
	}
	name := cmp.Or(strings.TrimPrefix(path.Clean(file), "/"), ".")
	e, err := t.describe(name)
	var children []fs.DirEntry
	if err == nil && root.Tree && e.mode.IsDir() {
		children, err = fs.ReadDir(t.fsys, name)
	}
	switch {
	case files.IsAbsent(err):
		e = entry{kind: "absent"}
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrInvalid):
		e = entry{kind: "unreadable", unreadable: true}
	case err != nil:
		return err
	}
	if !root.Tree || !e.mode.IsDir() {
		t.entries[t.normaliser.String(file)] = e
	}
	for _, child := range children {
		if err := t.take(root, path.Join(file, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (t taker) describe(name string) (entry, error) {
	info, err := fs.Lstat(t.fsys, name)
	if err != nil {
		return entry{}, err
	}
	e := entry{kind: "a special file", mode: info.Mode()}
	switch e.mode.Type() {
	case fs.ModeDir:
		e.kind = "a folder"
	case fs.ModeSymlink:
		target, err := fs.ReadLink(t.fsys, name)
		return entry{kind: "a link to " + t.normaliser.String(target)}, err
	case 0:
		e.kind, e.size = "a file", info.Size()
		err = t.read(name, &e)
	}
	return e, err
}

func (t taker) read(name string, e *entry) error {
	file, err := t.fsys.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	src, start := io.LimitReader(file, e.size), t.spool.Size()
	keep := e.size <= DocumentLimit && start+e.size <= snapshotLimit
	if keep {
		src = io.TeeReader(src, t.spool)
	}
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, t.normaliser.Reader(src), make([]byte, min(e.size+1, chunkSize))); err != nil {
		return err
	}
	hash.Sum(e.sum[:0])
	if keep {
		e.content = io.NewSectionReader(t.spool, start, t.spool.Size()-start)
	}
	return nil
}

func (s *Snapshot) all() map[string]entry {
	if s == nil {
		return nil
	}
	return s.entries
}

func (e entry) String() string {
	if e.kind == "" {
		return "not written"
	}
	if e.kind != "a file" && e.mode == 0 {
		return e.kind
	}
	return fmt.Sprintf("%s, mode %04o", e.kind, UnixMode(e.mode))
}

// UnixMode returns the permission bits of mode as chmod takes them.
func UnixMode(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, flag := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&flag != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}
