package seccomp

import (
	"crypto/sha256"
	"os"
	"path/filepath"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/watch/files"
)

// A tracker remembers how each path stood before a leg first wrote it. What is
// listed is then the net change, as it is from a layer: a file that came and went is none.
type tracker struct {
	before map[string]*reading
	linked map[string]map[files.ID][]string // by folder, the names of its files that have several
}

func newTracker() tracker {
	return tracker{before: map[string]*reading{}, linked: map[string]map[files.ID][]string{}}
}

// A reading is the state of one path.
type reading struct {
	files.Stamp
	xattrs files.Xattrs
	digest [sha256.Size]byte // of a link's target or a small file's bytes; else zero
}

const smallFile = 1 << 20

// read completes a reading of which the stamp is known.
func read(name string, stamp files.Stamp) *reading {
	r := &reading{Stamp: stamp}
	if r.Exists() {
		r.xattrs, _ = files.PathXattrs(name)
	}
	if r.IsLink() {
		target, _ := os.Readlink(name)
		r.digest = sha256.Sum256([]byte(target))
	} else if r.IsFile() && r.Size <= smallFile {
		if content, err := os.ReadFile(name); err == nil {
			r.digest = sha256.Sum256(content)
		}
	}
	return r
}

// note is called before a write to name, which may move the times of its folder too.
func (t tracker) note(name string) {
	for _, name := range []string{name, filepath.Dir(name)} {
		if t.before[name] == nil {
			stamp, _ := files.Lstat(name)
			t.before[name] = read(name, stamp)
		}
	}
}

// noteOtherNames notes the hard links to a file that lie in the same folder. Others are not looked for.
func (t tracker) noteOtherNames(name string, file files.ID) {
	folder := filepath.Dir(name)
	if t.linked[folder] == nil {
		t.linked[folder] = map[files.ID][]string{}
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			other := filepath.Join(folder, entry.Name())
			if s, _ := files.Lstat(other); s.IsFile() && s.Links > 1 {
				t.linked[folder][s.ID] = append(t.linked[folder][s.ID], other)
			}
		}
	}
	for _, other := range t.linked[folder][file] {
		t.note(other)
	}
}

// take lists the changes, and forgets them.
func (t tracker) take() (writes []fence.Write) {
	defer clear(t.before)
	defer clear(t.linked)
	for name, before := range t.before {
		after := &reading{}
		if after.Stamp, _ = files.Lstat(name); before.Exists() { // else there is nothing to compare
			after = read(name, after.Stamp)
		}
		w := fence.Write{Path: name, Change: classify(before, after), Dir: after.IsDir() || !after.Exists() && before.IsDir()}
		if (before.Exists() || after.Exists()) && (w.Change != fence.Touched || !w.Dir) {
			writes = append(writes, w)
		}
	}
	return writes
}

func classify(before, after *reading) string {
	timeMoved := before.Mtime != after.Mtime
	unhashed := after.IsFile() && after.digest == [sha256.Size]byte{}
	switch {
	case !before.Exists():
		return fence.Created
	case !after.Exists():
		return fence.Deleted
	case before.IsDir() && after.IsDir():
		// A folder's mtime follows its entries forwards, but never past its ctime.
		timeMoved = timeMoved && (after.Mtime < before.Mtime || after.Mtime > after.Ctime)
	case before.Kind() != after.Kind() || before.Size != after.Size || before.digest != after.digest,
		unhashed && (timeMoved || before.ID != after.ID):
		return fence.Modified
	}
	if timeMoved || before.Mode != after.Mode || before.UID != after.UID || before.GID != after.GID || before.xattrs != after.xattrs {
		return fence.Metadata
	}
	return fence.Touched
}
