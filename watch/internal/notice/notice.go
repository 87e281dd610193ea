// Package notice lets processes that share no folder, such as two users', take
// turns on trees of files. [Post] puts up a [Notice], unless another party has
// one up for a tree that overlaps.
//
// A notice is a few read locks on the root folder, at offsets that stand for
// paths. That needs no rights and writes nothing, and the kernel takes it down
// when its process dies. It hinders nobody: only a write lock could conflict,
// and a folder cannot be opened for one.
package notice

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// ErrTaken says that another party's notice is in the way.
var ErrTaken = errors.New("another party has the turn")

const (
	// An offset is a mark's number followed by its party's. Every version of
	// this program must count them the same way.
	markBits, partyBits = 40, 22

	// maxTrees bounds the locks, which the kernel keeps in a plain list.
	maxTrees = 256
)

// A Notice is a turn. A nil one holds nothing.
type Notice struct{ root *os.File }

// Post claims the trees at these real paths. Notices of one party do not hinder
// one another. Two parties that post at once may both get [ErrTaken], never both a turn.
func Post(party string, trees []string) (*Notice, error) {
	root, err := os.Open("/")
	if err != nil {
		return nil, err
	}
	n := &Notice{root}
	ours, rivals := marks(trees)
	if err := n.claim(number(party, partyBits), ours, rivals); err != nil {
		n.Remove()
		return nil, err
	}
	return n, nil
}

// claim marks before it looks, so that of two rivals at least one sees the other.
func (n *Notice) claim(party int64, ours, rivals map[int64]bool) error {
	for mark := range ours {
		if err := lock(n.root, mark<<partyBits+party); err != nil {
			return err
		}
	}
	for mark := range rivals {
		first := mark << partyBits
		for _, others := range [][2]int64{{first, party}, {first + party + 1, 1<<partyBits - party - 1}} {
			if others[1] == 0 {
				continue // to the kernel, no length means all the rest
			}
			if held, err := locked(n.root, others[0], others[1]); err != nil {
				return err
			} else if held {
				return ErrTaken
			}
		}
	}
	return nil
}

// Remove ends the turn.
func (n *Notice) Remove() {
	if n != nil {
		unlock(n.root)
		n.root.Close()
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
