// Package treelock locks trees of files between processes that share no folder
// in which to keep a lock file, such as two users'. [Try] takes a [Lock], unless
// another party holds one on a tree that overlaps.
//
// A Lock is a few read locks on the root folder, at offsets that stand for
// paths. That needs no rights and writes nothing, and the kernel frees them
// when their process dies. They hinder no other program: only a write lock
// could conflict, and a folder cannot be opened for one.
package treelock

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// ErrHeld says that another party's lock is in the way.
var ErrHeld = errors.New("another party holds the lock")

const (
	// A mark stands for a tree that is locked whole, or for a folder above one.
	// An offset is a mark's number followed by its party's. Every version of
	// this program must count them the same way.
	markBits, partyBits = 40, 22

	// maxTrees bounds the locks, which the kernel keeps in a plain list.
	maxTrees = 256
)

// A Lock holds some trees. A nil one holds nothing.
type Lock struct{ root *os.File }

// Try locks the trees at these real paths. Locks of one party do not hinder
// one another. Two parties that try at once may both get [ErrHeld], never both a Lock.
func Try(party string, trees []string) (*Lock, error) {
	root, err := os.Open("/")
	if err != nil {
		return nil, err
	}
	l := &Lock{root}
	ours, rivals := marks(trees)
	if err := l.claim(number(party, partyBits), ours, rivals); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// claim marks before it looks, so that of two rivals at least one sees the other.
func (l *Lock) claim(party int64, ours, rivals map[int64]bool) error {
	for mark := range ours {
		if err := lock(l.root, mark<<partyBits+party); err != nil {
			return err
		}
	}
	for mark := range rivals {
		first := mark << partyBits
		for _, others := range [][2]int64{{first, party}, {first + party + 1, 1<<partyBits - party - 1}} {
			if others[1] == 0 {
				continue // to the kernel, no length means all the rest
			}
			if held, err := locked(l.root, others[0], others[1]); err != nil {
				return err
			} else if held {
				return ErrHeld
			}
		}
	}
	return nil
}

// Release frees the trees.
func (l *Lock) Release() {
	if l != nil {
		unlock(l.root)
		l.root.Close()
	}
}

// marks returns the marks that claim these trees, and those of any claim that overlaps.
func marks(trees []string) (ours, rivals map[int64]bool) {
	whole := func(path string) int64 { return number("whole "+path, markBits) }
	part := func(path string) int64 { return number("part "+path, markBits) }
	ours, rivals = map[int64]bool{}, map[int64]bool{}
	for path := range few(trees) {
		ours[whole(path)], rivals[whole(path)], rivals[part(path)] = true, true, true
		for path != "/" {
			path = filepath.Dir(path)
			ours[part(path)], rivals[whole(path)] = true, true
		}
	}
	return ours, rivals
}

// few returns at most maxTrees trees that hold all the given ones, by moving the deepest up.
func few(trees []string) map[string]bool {
	set, depth := map[string]bool{}, 0
	for _, path := range trees {
		set[path], depth = true, max(depth, strings.Count(path, "/"))
	}
	for ; len(set) > maxTrees; depth-- {
		for path := range set {
			if path != "/" && strings.Count(path, "/") == depth {
				delete(set, path)
				set[filepath.Dir(path)] = true
			}
		}
	}
	return set
}

func number(name string, bits int) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> (64 - bits))
}
