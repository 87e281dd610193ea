package shadow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// skeletonBudget bounds the memory that one skeleton's files may take.
const skeletonBudget = 16 << 20

// overlaySkeleton stands in for a folder that has mounts below it, which the
// kernel will not overlay. It overlays a likeness of the folder's top level,
// and returns the entries that are still to be placed on it.
func (w *World) overlaySkeleton(dir string, m mount) (parts []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	skeleton := w.name(w.stage, "skeleton")
	if err := os.Mkdir(skeleton, 0o700); err != nil {
		return nil, err
	}
	budget, changeable := int64(skeletonBudget), unix.Access(dir, unix.W_OK) == nil
	for _, entry := range entries {
		original, double := filepath.Join(dir, entry.Name()), skeleton+"/"+entry.Name()
		kind := entry.Type()
		info, statErr := entry.Info() // a mount may have put another kind of file there
		if statErr == nil {
			kind = info.Mode().Type()
		}
		switch {
		case kind.IsDir():
			parts, err = append(parts, original), os.Mkdir(double, 0)
		case statErr != nil:
		case kind == fs.ModeSymlink:
			if target, readErr := os.Readlink(original); readErr == nil {
				err = os.Symlink(target, double)
			}
		case kind == fs.ModeSocket:
			err = unix.Mknod(double, unix.S_IFSOCK|0o600, 0)
		case kind == fs.ModeNamedPipe:
			err = unix.Mkfifo(double, 0o600)
		case !kind.IsRegular():
		case (changeable || unix.Access(original, unix.W_OK) == nil) && info.Size() <= budget && w.copyFile(original, double) == nil:
			budget -= info.Size()
		default:
			parts, err = append(parts, original), os.WriteFile(double, nil, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, w.overlay(dir, skeleton, m)
}

func (w *World) copyFile(original, double string) error {
	from, err := os.OpenFile(original, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(double, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, io.LimitReader(from, skeletonBudget))
	return errors.Join(err, to.Close(), w.imitate(original, double))
}
