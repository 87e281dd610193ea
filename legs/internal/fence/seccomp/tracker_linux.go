package seccomp

import (
	"crypto/sha256"
	"os"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/watch/files"
)

// A tracker remembers how each path stood before a leg first wrote it. What is
// listed is then the net change, as it is from a layer: a file that came and went is none.
type tracker map[string]*reading

// A reading is the state of one path.
type reading struct {
	files.Stamp
	xattrs  files.Xattrs
	digest  [sha256.Size]byte // of a link's target or a small file's bytes; else zero
	timeSet bool              // the leg has set its times since
}

const smallFile = 1 << 20

func read(name string) *reading {
	r := &reading{}
	r.Stamp, _ = files.Lstat(name)
	r.xattrs, _ = files.PathXattrs(name)
	if target, err := os.Readlink(name); err == nil {
		r.digest = sha256.Sum256([]byte(target))
	} else if r.IsFile() && r.Size <= smallFile {
		if content, err := os.ReadFile(name); err == nil {
			r.digest = sha256.Sum256(content)
		}
	}
	return r
}

// note is called before a write to name.
func (t tracker) note(name string, setsTimes bool) {
	if t[name] == nil {
		t[name] = read(name)
	}
	t[name].timeSet = t[name].timeSet || setsTimes
}

// take lists the changes, and forgets them.
func (t tracker) take() (writes []fence.Write) {
	defer clear(t)
	for name, before := range t {
		if after := read(name); before.Exists() || after.Exists() {
			writes = append(writes, fence.Write{Path: name, Change: classify(before, after), Dir: after.IsDir() || !after.Exists() && before.IsDir()})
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
		timeMoved = timeMoved && before.timeSet // otherwise it only followed the folder's entries
	case before.Kind() != after.Kind() || before.Size != after.Size || before.digest != after.digest,
		unhashed && (timeMoved || before.ID != after.ID):
		return fence.Modified
	}
	if timeMoved || before.Mode != after.Mode || before.UID != after.UID || before.GID != after.GID || before.xattrs != after.xattrs {
		return fence.Metadata
	}
	return fence.Touched
}
