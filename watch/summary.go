package watch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// A Method says how closely a protected path is looked at.
type Method string

// The methods, closest first.
const (
	HashedAlways   Method = "hashed_always"    // hashed at every check
	HashedOnChange Method = "hashed_on_change" // stamped at every check; hashed at the start, at the end and when a stamp moves
	StartAndEnd    Method = "start_and_end"    // stamped and hashed at the start and at the end
	StampsOnly     Method = "stamps"           // never hashed
)

// smallTree is the most entries that a protected path may have and be hashed at every check.
const smallTree = 256

// A Summary describes one protected path at one moment. For a symlink it
// describes the target. For a folder or glob, Size is the total of its files,
// the times are the newest in it, and SHA256 digests its names, types and contents.
type Summary struct {
	Path    string // as declared
	Method  Method
	Exists  bool
	Entries int
	Size    int64
	SHA256  string // empty if it does not exist or is never hashed
	Mode    uint32 // the bits that chmod sets; zero for a glob
	MtimeNS int64
	CtimeNS int64
}

// summarize describes each rule's share of a snapshot. It leaves Method empty.
func summarize(rules []*protect.Rule, p *protect.Plan, s stamps.Snapshot) []Summary {
	zones := make([][]*protect.Zone, len(rules))
	for _, z := range p.Zones {
		zones[z.Index] = append(zones[z.Index], z)
	}
	list := make([]Summary, len(rules))
	for i, r := range rules {
		sum := &list[i]
		sum.Path = r.Path
		tree := sha256.New()
		var line []byte
		for _, z := range zones[i] {
			for e := range s.Tree(z.Trail.Path) {
				rel, _ := z.Relative(e.Path())
				if position, _ := r.Locate(rel); position != protect.Inside {
					continue
				}
				sum.add(e)
				line = append(append(append(line[:0], rel...), 0), e.Target...)
				line = binary.BigEndian.AppendUint32(append(line, 0), e.Kind())
				line = append(line, e.Sum[:]...)
				tree.Write(line)
			}
		}
		if !sum.Exists {
			continue
		}
		digest, read := tree.Sum(nil), !r.StampsOnly
		if top := s.Find(zones[i][0].Trail.Path); top != nil && r.Pattern == nil {
			sum.Mode = top.Perm()
			if top.IsFile() {
				digest, read = top.Sum[:], top.Sum != fsys.Sum{}
			}
		}
		if read {
			sum.SHA256 = hex.EncodeToString(digest)
		}
	}
	return list
}

func (s *Summary) add(e *stamps.Entry) {
	if !s.Exists {
		s.Exists, s.MtimeNS, s.CtimeNS = true, e.Mtime, e.Ctime
	}
	s.Entries++
	s.MtimeNS, s.CtimeNS = max(s.MtimeNS, e.Mtime), max(s.CtimeNS, e.Ctime)
	if e.IsFile() {
		s.Size += e.Size
	}
}

// methodFor applies the size policy. A large tree goes unchecked between start
// and end only where the watched work cannot write it at all.
func methodFor(r *protect.Rule, s Summary, mode stamps.Reach) Method {
	switch {
	case r.StampsOnly:
		return StampsOnly
	case deferred(s, mode):
		return StartAndEnd
	case s.Entries > smallTree || s.Size > stamps.SmallBytes:
		return HashedOnChange
	}
	return HashedAlways
}

func deferred(s Summary, mode stamps.Reach) bool {
	return mode == stamps.ReachNothing && s.Entries > protect.LargeTree
}
