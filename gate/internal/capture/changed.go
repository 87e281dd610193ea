package capture

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// How says what happened to an original. Each value completes "the file was ...".
type How string

// The ways in which an original can change.
const (
	Edited     How = "edited"
	Swapped    How = "replaced by another file"
	Relinked   How = "re-linked"
	Chmodded   How = "given another mode or owner"
	Removed    How = "removed"
	Touched    How = "touched, or changed and put back"
	Unreadable How = "made unreadable"
)

// A Change is an original that is no longer as it was captured.
type Change struct {
	Name string // as in [File]
	Path string // absolute, under the name that the request gave it
	How  How
	Data bool // it is one of Data, not of Files
}

// Changed returns the originals that have changed on disk since they were read,
// sorted by name. It costs one lstat for each file, and an lstat and a readlink
// for each link on the way to one. A file is read again only if its stamp has
// moved or is too young to trust.
func (c *Capture) Changed() []Change {
	var changes []Change
	for _, o := range c.originals {
		if how := o.check(); how != "" {
			changes = append(changes, Change{Name: o.file.Name, Path: o.shown, How: how, Data: o.data})
		}
	}
	return changes
}

// An original is a captured file's place on disk.
type original struct {
	pick
	file  File
	links []*place
	// settled is set once the bytes were seen at a time when any further change
	// has to move the stamp.
	settled atomic.Bool
}

func newOriginal(file File, p pick, readAt time.Time) *original {
	o := &original{pick: p, file: file}
	for step := p.at; step != nil; step = step.previous {
		if step.IsLink() {
			o.links = append(o.links, step)
		}
	}
	o.settled.Store(!p.at.Young(readAt))
	return o
}

// check returns "" if the original is as it was.
func (o *original) check() How {
	for _, link := range o.links {
		now, err := files.Lstat(link.path)
		if err != nil {
			return howLost(err)
		}
		if target, _ := os.Readlink(link.path); now != link.Stamp || target != link.target {
			return Relinked // on a coarse clock a new link can have the old one's stamp
		}
	}
	was := o.at.Stamp
	now, err := files.Lstat(o.at.path)
	switch {
	case err != nil:
		return howLost(err)
	case now == was && o.settled.Load():
		return ""
	case now.ID != was.ID || !now.IsFile():
		return Swapped
	case now.Mode != was.Mode || now.UID != was.UID || now.GID != was.GID:
		return Chmodded
	case now.Size != was.Size:
		return Edited
	}

	began := time.Now()
	switch same, err := o.sameBytes(now); {
	case err != nil:
		return howLost(err)
	case !same:
		return Edited
	case now != was:
		return Touched
	}
	o.settled.Store(!was.Young(began))
	return ""
}

// sameBytes compares the file on disk, which is of the captured size, with the capture.
func (o *original) sameBytes(now files.Stamp) (bool, error) {
	same, rest := true, o.file.content
	err := readExactly(unix.AT_FDCWD, o.at.path, now, func(chunk []byte) {
		same = same && rest[:len(chunk)] == string(chunk)
		rest = rest[len(chunk):]
	})
	if errors.As(err, new(changeError)) {
		return false, nil
	}
	return same, err
}

func howLost(err error) How {
	if files.IsAbsent(err) {
		return Removed
	}
	return Unreadable
}
