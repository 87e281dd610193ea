package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the number of symlinks after which Linux gives a lookup up.
const maxLinks = 40

// Resolve returns the real location of an absolute path, as realpath does, but
// never fails: a missing tail is kept, a dangling link leads to where its
// target would be, and a loop ends at one of its links.
func Resolve(abs string) string { return Follow(abs).Path }

// ResolveIn is [Resolve] with the links that fsys shows. The root of fsys stands for "/".
func ResolveIn(fsys fs.FS, abs string) string {
	look := func(path string) (Step, error) {
		target, _ := fs.ReadLink(fsys, path[1:]) // it fails for all that is not a link
		return Step{Path: path, Target: target}, nil
	}
	return walk("/", abs, true, look).Path
}

// A Step is one name that a lookup visited.
type Step struct {
	Path   string // absolute, with no link above its last name
	Target string // the text of a link
	Stamp         // zero if the name is missing or could not be examined
}

// A Trail is the course of one lookup.
type Trail struct {
	Step           // where it ended
	Chain   []Step // that place and the folders entered on the way down to it, outermost first
	Visited []Step // every name on the way, links too
	Err     error  // why the kernel would have failed the lookup, or nil
}

// IsAbsent reports whether a lookup's error says that nothing is at the path: it is
// missing, or a file stands where a folder above it would be.
func IsAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

// IsFault reports whether a lookup's error is a failure of the disk or the system, and
// so says nothing of the path: neither that it is absent, nor that it is no link.
func IsFault(err error) bool {
	errno, failed := errors.AsType[unix.Errno](err)
	ofThePath := []unix.Errno{unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.EPERM, unix.ELOOP, unix.ENAMETOOLONG, unix.EINVAL}
	return failed && !slices.Contains(ofThePath, errno)
}

// Follow looks an absolute path up as the kernel would. Where the kernel would
// fail, it notes the error and takes the name as it is spelled.
func Follow(abs string) Trail { return walk("/", abs, true, lookOnHost) }

// FollowToLast is [Follow], except that it stops at a link that is the last name.
func FollowToLast(abs string) Trail { return walk("/", abs, false, lookOnHost) }

// FollowFrom is [Follow] for a path relative to dir, which is a real path.
func FollowFrom(dir, path string) Trail { return walk(dir, path, true, lookOnHost) }

func lookOnHost(path string) (step Step, err error) {
	step.Path = path
	step.Stamp, err = Lstat(path)
	if step.IsLink() {
		step.Target, err = os.Readlink(path)
	}
	return step, err
}

func walk(dir, path string, followLast bool, look func(path string) (Step, error)) Trail {
	t := Trail{Step: Step{Path: dir}, Chain: make([]Step, 0, 8), Visited: make([]Step, 0, 8)}
	t.restartIfAbsolute(path)
	for rest, links := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name != "" && t.Exists() && !t.IsDir() {
			t.Err = cmp.Or(t.Err, error(unix.ENOTDIR))
		}
		if name == ".." {
			t.climb()
		}
		if name == "" || name == "." || name == ".." {
			continue
		}
		next, err := look(filepath.Join(t.Path, name))
		t.Visited, t.Err = append(t.Visited, next), cmp.Or(t.Err, err)
		if next.Target != "" && (followLast || strings.Trim(rest, "/") != "") {
			if links++; links <= maxLinks {
				t.restartIfAbsolute(next.Target)
				rest = next.Target + "/" + rest
				continue
			}
			t.Err = cmp.Or(t.Err, error(unix.ELOOP))
		}
		t.Step, t.Chain = next, append(t.Chain, next)
	}
	return t
}

func (t *Trail) restartIfAbsolute(path string) {
	if filepath.IsAbs(path) {
		t.Step, t.Chain = Step{Path: "/"}, t.Chain[:0]
	}
}

// climb goes up to the parent folder. One that the lookup never entered has no stamp.
func (t *Trail) climb() {
	t.Step, t.Chain = Step{Path: filepath.Dir(t.Path)}, t.Chain[:max(len(t.Chain)-1, 0)]
	if len(t.Chain) > 0 {
		t.Step = t.Chain[len(t.Chain)-1]
	}
}

// Below is [Below] for the places where two trails end. It compares inodes as
// well as names, and so sees through bind mounts.
func (t *Trail) Below(dir *Trail) (rel string, ok bool) {
	if rel, ok := Below(t.Path, dir.Path); ok {
		return rel, true
	}
	// dir may not exist yet, so the deepest of its folders that does stands in for it.
	for i := len(dir.Chain) - 1; i >= 0; i-- {
		deepest := dir.Chain[i]
		if !deepest.Exists() {
			continue
		}
		for _, step := range t.Chain {
			if step.Exists() && step.ID == deepest.ID {
				return Below(deepest.Path+t.Path[len(step.Path):], dir.Path)
			}
		}
		break
	}
	return "", false
}
