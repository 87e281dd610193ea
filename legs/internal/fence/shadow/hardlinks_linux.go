package shadow

import (
	"encoding/hex"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// An overlay copies one name of a file up, and leaves its other names with the old
// bytes, unless real root mounted it with an index. So the warden looks for the other
// names, and links them to the copy before the leg's call goes on.

// A linkBudget counts what one leg's hard links have cost.
type linkBudget struct {
	entries int
	bytes   int64
}

const (
	maxSearched = 100_000
	// maxCopiedToRemove bounds what is copied only so that a link count comes out right.
	maxCopiedToRemove = 256 << 20
)

// A linkIndex holds the files with several names that have been found below a layer.
type linkIndex struct {
	names    map[files.ID][]string
	searched map[string]bool // folders, each with all that is below it
}

// keepLinked makes the call op on s show in the file's other names.
func (w *World) keepLinked(s *spot, op notify.Op) {
	l := s.layer
	if l == nil || s.Links < 2 || s.IsDir() || s.Handle != "" {
		return
	}
	renames := op == notify.Unlink || op == notify.Rename || op == notify.Link
	if l.indexed && renames || !l.indexed && l.holds(s.Name) {
		return
	}
	others, all := w.otherNames(l, l.relative(s.Name))
	if l.indexed {
		w.showInLayer(l, s, others)
		return
	}
	if op == notify.Unlink {
		w.spent.bytes += s.Size
		if w.spent.bytes > maxCopiedToRemove {
			others, all = nil, false
		}
	}
	for _, other := range others {
		all = w.relink(s, l.absolute(other)) && all
	}
	if !all {
		w.differ(linksParted, s.Name)
	}
	if len(others) > 0 {
		w.showLayerInode(s)
	}
}

// showLayerInode copies a file up, and has the view show the copy's inode number, as
// its other names will. The overlay keeps the old one for as long as it remembers the name.
func (w *World) showLayerInode(s *spot) {
	if l := s.layer; !l.indexed && s.Handle == "" && !l.showsOwnInode(s) && (l.holds(s.Name) || copyUp(s) == nil) {
		w.refresh(l)
		s.Stamp, _ = files.StatAt(s.dir, s.base)
	}
}

func (l *layer) showsOwnInode(s *spot) bool {
	own, err := files.StatAt(l.top, "."+l.relative(s.Name))
	return err == nil && own.Ino == s.Ino
}

// changingBeneath is for a call that may change a layer's file by a name outside the
// layer. The overlay would go on using the mode and the owner that it remembers.
func (w *World) changingBeneath(r *request) {
	if r.Path.Links < 2 || r.Path.IsDir() || r.Op != notify.Chmod && r.Op != notify.Chown && r.Op != notify.Xattr {
		return
	}
	for _, l := range w.layers {
		if l.shared {
			w.refresh(l)
		}
	}
}

// letOut makes a file of a layer a plain one, which can have names outside it. If the
// overlay keeps its links together by the index, all of them must first be in the layer.
func (w *World) letOut(s *spot) bool {
	l := s.layer
	file := l.upper + l.relative(s.Name)
	all, _ := files.PathXattrs(file)
	attributes := all.Map()
	if _, indexed := attributes[l.xattrPrefix+"nlink"]; indexed {
		others, _ := w.otherNames(l, l.relative(s.Name))
		w.showInLayer(l, s, others)
		link := l.index + "/" + hex.EncodeToString([]byte(attributes[l.xattrPrefix+"origin"]))
		if inIndex, _ := files.Lstat(link); inIndex.Links != s.Links+1 || unix.Unlink(link) != nil {
			return false
		}
		defer w.refresh(l)
	}
	for name := range attributes {
		if strings.HasPrefix(name, l.xattrPrefix) && unix.Lremovexattr(file, name) != nil {
			return false
		}
	}
	return true
}

// showInLayer gives the other names of an indexed file entries of their own, so that they are listed among the writes.
func (w *World) showInLayer(l *layer, s *spot, others []string) {
	for _, other := range others {
		if name := l.absolute(other); !l.holds(name) {
			if o, err := w.spotAt(name); err == nil {
				if o.layer == l && o.ID == s.ID && keepTime(o.dir, o.base, o.Stamp) == nil {
					l.touch(name)
				}
				o.close()
			}
		}
	}
}

// relink replaces a name by a link to the layer's copy of s.
func (w *World) relink(s *spot, name string) bool {
	other, err := w.spotAt(name)
	if err != nil {
		return false
	}
	defer other.close()
	if other.layer != s.layer || !other.Exists() || s.layer.holds(name) || w.covers(name) {
		return false
	}
	s.layer.touch(name)
	folder, _ := files.Fstat(other.dir)
	temporary := temporaryName()
	if unix.Linkat(s.dir, s.base, other.dir, temporary, 0) != nil {
		return false
	}
	if err = unix.Renameat(other.dir, temporary, other.dir, other.base); err != nil {
		_ = unix.Unlinkat(other.dir, temporary, 0)
	}
	return keepTime(other.dir, ".", folder) == nil && err == nil
}

// otherNames searches below the layer for a file's other names, in ever wider circles around it.
func (w *World) otherNames(l *layer, name string) (others []string, all bool) {
	file, err := files.Lstat(l.lower + name)
	if err != nil {
		return nil, false
	}
	for dir := name; dir != "" && len(l.links.names[file.ID]) < int(file.Links) && w.spent.entries < maxSearched; {
		dir = dir[:strings.LastIndexByte(dir, '/')]
		w.search(l, dir)
	}
	others = slices.DeleteFunc(slices.Clone(l.links.names[file.ID]), func(other string) bool {
		now, _ := files.Lstat(l.lower + other)
		return other == name || now.ID != file.ID
	})
	return others, len(others) == int(file.Links)-1
}

func (w *World) search(l *layer, dir string) {
	if l.links.searched[dir] {
		return
	}
	_ = filepath.WalkDir(l.lower+dir+"/", func(file string, entry fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path.Clean(file), path.Clean(l.lower))
		if w.spent.entries++; w.spent.entries >= maxSearched {
			return fs.SkipAll
		}
		if entry == nil || entry.IsDir() {
			if l.links.searched[name] || l.absolute(name) == w.plan.Scratch {
				return fs.SkipDir
			}
		} else if s, _ := files.Lstat(file); s.Links > 1 && !slices.Contains(l.links.names[s.ID], name) {
			put(&l.links.names, s.ID, append(l.links.names[s.ID], name))
		}
		return nil
	})
	put(&l.links.searched, dir, w.spent.entries < maxSearched)
}
