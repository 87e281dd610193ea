package tamper

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch/files"
)

// smallFile is the size up to which a file's bytes are compared, and not only its stamp.
const smallFile = 1 << 20

// A Tree lists what changes in a folder that legs really write, as a layer does elsewhere.
type Tree struct {
	root string
	skip map[string]bool
	// thorough has every small file hashed, so that one written again with the same bytes is known.
	thorough bool
	top      *node // nil if nothing is at the root
}

// A node is one entry as it was last seen.
type node struct {
	files.Stamp
	young    bool   // its stamp could stay the same through a change
	digest   string // of a link's target or a file's bytes, if they were read
	children map[string]*node
}

// NewTree takes the first reading of root, which need not exist. It leaves out the paths
// in skip. Unless it is thorough, a file that is rewritten with its own bytes counts as modified.
func NewTree(root string, skip []string, thorough bool) (*Tree, error) {
	t := &Tree{root: root, skip: map[string]bool{}, thorough: thorough}
	for _, path := range skip {
		t.skip[path] = true
	}
	var err error
	t.top, err = t.read(root, nil)
	return t, err
}

// Root is the path that the tree was made for.
func (t *Tree) Root() string { return t.root }

// Files lists the regular files that the last reading found.
func (t *Tree) Files() (paths []string) {
	walk(t.root, t.top, func(path string, n *node) {
		if n.IsFile() {
			paths = append(paths, path)
		}
	})
	return paths
}

// Next lists, by path, what has changed since the last reading.
func (t *Tree) Next() ([]legs.Write, error) {
	now, err := t.read(t.root, t.top)
	changes := compare(nil, t.root, t.top, now)
	t.top = now
	return changes, err
}

// read looks at path again. It lists no folder and reads no file whose stamp vouches for it.
func (t *Tree) read(path string, was *node) (*node, error) {
	stamp, settled, err := read(path)
	if t.skip[path] || files.IsAbsent(err) {
		return nil, nil
	} else if errors.Is(err, fs.ErrPermission) { // a leg has closed the folder above it
		return was, nil
	} else if err != nil {
		return was, err
	}
	same := was != nil && was.Stamp == stamp && !was.young
	if same && !stamp.IsDir() {
		return was, nil
	}
	now := &node{Stamp: stamp, young: !settled}
	switch {
	case stamp.IsLink():
		now.digest, _ = os.Readlink(path) // without it, the stamp decides
	case stamp.IsFile() && stamp.Size <= smallFile && (t.thorough || now.young || was != nil && was.digest != ""):
		now.digest = digest(path)
	case stamp.IsFile() && now.young:
		now.young = false
		awaitTick(stamp)
	case stamp.IsDir():
		return now, t.readFolder(path, was, now, same)
	}
	return now, nil
}

func (t *Tree) readFolder(path string, was, now *node, sameNames bool) (err error) {
	var known map[string]*node
	if was != nil {
		known = was.children
	}
	names := slices.Collect(maps.Keys(known))
	if !sameNames {
		var entries []fs.DirEntry
		if entries, err = os.ReadDir(path); errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			err = nil // the names that were known are still tried
		} else {
			names = names[:0]
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	now.children = make(map[string]*node, len(names))
	for _, name := range names {
		child, failed := t.read(path+"/"+name, known[name])
		err = cmp.Or(err, failed)
		if child != nil {
			now.children[name] = child
		}
	}
	return err
}

// awaitTick returns once a further write to a file too large to hash is sure to move its stamp.
func awaitTick(stamp files.Stamp) {
	const longest = 3 * time.Second // a longer wait means that the file system has a clock of its own
	for giveUp := time.Now().Add(longest); stamp.Young(time.Now()) && stamp.Ctime < giveUp.UnixNano() && time.Now().Before(giveUp); {
		time.Sleep(files.Tick / 4)
	}
}

// digest returns a hash of a file's bytes, or "" if they cannot be read.
func digest(path string) string {
	f, err := open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, smallFile+1))
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return string(sum[:])
}

// compare appends the changes at and below path. Either node may be nil.
func compare(changes []legs.Write, path string, was, now *node) []legs.Write {
	if was == now {
		return changes
	}
	if was == nil || now == nil {
		change := "created"
		if now == nil {
			change = "deleted"
		}
		walk(path, cmp.Or(was, now), func(path string, n *node) {
			changes = append(changes, legs.Write{Path: path, Change: change, Dir: n.IsDir()})
		})
		return changes
	}
	if change := classify(was, now); change != "" {
		changes = append(changes, legs.Write{Path: path, Change: change, Dir: now.IsDir()})
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(was.children)), maps.Keys(now.children))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		changes = compare(changes, path+"/"+name, was.children[name], now.children[name])
	}
	return changes
}

// classify names the difference between two readings of one entry, or returns "".
func classify(was, now *node) string {
	sameContent := was.Size == now.Size && was.ID == now.ID && was.Mtime == now.Mtime
	if was.digest != "" && now.digest != "" {
		sameContent = was.digest == now.digest
	}
	// A folder's mtime follows its children forwards, but never past its ctime.
	timeSet := was.Mtime != now.Mtime && (!now.IsDir() || now.Mtime < was.Mtime || now.Mtime > now.Ctime)
	switch {
	case was.Kind() != now.Kind() || !now.IsDir() && !sameContent:
		return "modified"
	case timeSet || was.Mode != now.Mode || was.UID != now.UID || was.GID != now.GID:
		return "metadata"
	case was.Stamp != now.Stamp:
		return legs.Touched
	}
	return ""
}

// walk visits an entry, which may be nil, and then all that is below it, by name.
func walk(path string, n *node, visit func(string, *node)) {
	if n == nil {
		return
	}
	visit(path, n)
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		walk(path+"/"+name, n.children[name], visit)
	}
}
