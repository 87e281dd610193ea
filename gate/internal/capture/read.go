package capture

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

const chunkSize = 64 << 10

// A moment is a point in the read at which another process could interfere.
type moment int

const (
	beforeAnchor moment = iota // files are selected, and their root is not open yet
	beforeWalk                 // the root is open
	afterChunk                 // part of a file has been read
)

// A reader reads the files of one capture.
type reader struct {
	maxFile, maxTotal int64
	// interfere lets a test act at an exact moment, given the file's name.
	interfere func(moment, string)

	total   int64
	anchors map[*place]int // open folders
}

// A changeError says how a file differs from the one that was selected.
type changeError string

func (e changeError) Error() string { return string(e) }

const (
	errSwapped changeError = "was replaced while it was being captured"
	errGrew    changeError = "grew while it was being captured"
	errShrank  changeError = "shrank while it was being captured"
	errEdited  changeError = "changed while it was being captured"
)

func (r *reader) read(p pick) (*original, *Failure) {
	if p.at.Size > r.maxFile {
		return nil, &Failure{p.shown, KindTooLarge, fmt.Sprintf("has %d bytes, over the limit of %d MiB a file", p.at.Size, r.maxFile>>20)}
	}
	if r.total+p.at.Size > r.maxTotal {
		return nil, &Failure{p.shown, KindTooLarge, fmt.Sprintf("takes the capture over its limit of %d MiB in all", r.maxTotal>>20)}
	}
	r.total += p.at.Size

	began := time.Now()
	file, err := r.walkAndRead(p)
	var change changeError
	switch {
	case err == nil:
		return newOriginal(file, p, began), nil
	case errors.As(err, &change): // the error itself says what changed
	case files.IsAbsent(err), errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENXIO):
		change = errSwapped // selection found real folders and a regular file here
	default:
		failure := lookupFailure(p.shown, err)
		return nil, &failure
	}
	return nil, &Failure{p.shown, KindChanged, change.Error()}
}

// walkAndRead goes from the pick's anchor to its file a component at a time,
// following no link.
func (r *reader) walkAndRead(p pick) (File, error) {
	dir, err := r.openAnchor(p)
	if err != nil {
		return File{}, err
	}
	r.callHook(beforeWalk, p.name)
	rel, _ := files.Below(p.at.path, p.anchor.path)
	parts := strings.Split(rel, "/")
	for _, part := range parts[:len(parts)-1] {
		if dir, err = files.OpenAt(dir, part, folderFlags); err != nil {
			return File{}, err
		}
		defer unix.Close(dir)
	}

	var content strings.Builder
	content.Grow(int(p.at.Size))
	h := sha256.New()
	err = readExactly(dir, parts[len(parts)-1], p.at.Stamp, func(chunk []byte) {
		content.Write(chunk)
		h.Write(chunk)
		r.callHook(afterChunk, p.name)
	})
	return File{
		Name:    p.name,
		Path:    p.at.path,
		Mode:    fs.FileMode(p.at.Mode).Perm(),
		Size:    p.at.Size,
		SHA256:  hex.EncodeToString(h.Sum(nil)),
		content: content.String(),
	}, err
}

// openAnchor opens the pick's anchor once, so that renaming it later has no effect.
func (r *reader) openAnchor(p pick) (int, error) {
	if fd, open := r.anchors[p.anchor]; open {
		return fd, nil
	}
	r.callHook(beforeAnchor, p.name)
	fd, err := files.OpenAt(unix.AT_FDCWD, p.anchor.path, folderFlags)
	if err != nil {
		return -1, err
	}
	if st, err := files.Fstat(fd); err != nil || st.ID != p.anchor.ID {
		_ = unix.Close(fd)
		return -1, errSwapped
	}
	if r.anchors == nil {
		r.anchors = map[*place]int{}
	}
	r.anchors[p.anchor] = fd
	return fd, nil
}

func (r *reader) close() {
	for _, fd := range r.anchors {
		_ = unix.Close(fd)
	}
}

func (r *reader) callHook(m moment, name string) {
	if r.interfere != nil {
		r.interfere(m, name)
	}
}

// readExactly hands over the bytes of the regular file that want describes, and
// fails unless name is that file, unchanged, both before and after.
func readExactly(dir int, name string, want files.Stamp, consume func([]byte)) error {
	fd, err := files.OpenAt(dir, name, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unchanged(want)(files.Fstat(fd)); err != nil {
		return err
	}
	buf := make([]byte, min(want.Size+1, chunkSize))
	for left := want.Size; ; {
		var n int
		err := files.Uninterrupted(func() (err error) {
			n, err = unix.Read(fd, buf)
			return err
		})
		switch {
		case err != nil:
			return err
		case int64(n) > left:
			return errGrew
		case n == 0 && left > 0:
			return errShrank
		case n == 0:
			return unchanged(want)(files.StatAt(dir, name))
		}
		consume(buf[:n])
		left -= int64(n)
	}
}

// unchanged returns a check that takes the results of a stat call, and fails unless they match want.
func unchanged(want files.Stamp) func(files.Stamp, error) error {
	return func(now files.Stamp, err error) error {
		switch {
		case err != nil:
			return err
		case now.ID != want.ID || !now.IsFile():
			return errSwapped
		case now != want:
			return errEdited
		}
		return nil
	}
}
