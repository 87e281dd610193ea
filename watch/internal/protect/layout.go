package protect

import (
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A layout is where a set's rules lead at one moment.
type layout struct {
	Zones   []*Zone
	index   *index
	matches []string              // what the globs matched
	folders map[files.ID][]folder // every folder walked, to know it under another mount
	missing map[string]bool       // the names on the way that were not there
	entries int
	err     error // the survey was cut short
	fault   error // a disk failed it, so a link may have been missed

	// The layout holds while these are as they were.
	bases, inner []dependency
	wasYoung     bool      // a folder was listed too soon after it changed
	trusted      time.Time // until then a large layout is not checked again

	files map[files.ID]*Rule // every protected file; filled on first need
}

type folder struct {
	zone *Zone
	path string
}

// A dependency is a name that a layout was built from. When it moves, the layout is out of date.
type dependency struct {
	files.Step
	listed bool
}

func (d dependency) moved() bool {
	now, _ := files.Lstat(d.Path)
	if d.Target != "" { // a new link can get the old one's inode, and on a coarse clock its ctime
		if target, _ := os.Readlink(d.Path); target != d.Target {
			return true
		}
	}
	return now.ID != d.ID || now.Kind() != d.Kind() || (d.listed || d.IsLink()) && now.Ctime != d.Ctime
}

// survey resolves the rules, and the links that lie in what they protect.
func survey(rules []*Rule) *layout {
	l := &layout{folders: map[files.ID][]folder{}, missing: map[string]bool{}}
	var at fsys.Cursor
	defer at.Close()
	seen := map[string]bool{}
	note := func(list *[]dependency, t files.Trail) {
		l.noteFault(t.Path, t.Err)
		for _, s := range t.Visited {
			if !seen[s.Path] {
				seen[s.Path] = true
				*list = append(*list, dependency{Step: s})
				if !s.Exists() {
					l.missing[s.Path] = true
				}
			}
		}
	}
	for _, r := range rules {
		l.Zones = append(l.Zones, &Zone{Rule: r, Trail: files.Follow(r.base)})
		note(&l.bases, l.Zones[r.Index].Trail)
	}
	type target struct {
		rule *Rule
		path string
	}
	followed := map[target]bool{}
	for i := 0; i < len(l.Zones) && l.err == nil; i++ {
		z := l.Zones[i]
		for _, link := range l.list(&at, z) {
			rel, _ := z.Relative(link)
			next := &Zone{Rule: z.Rule, Trail: files.Follow(link), LinkPlace: rel, Linked: true}
			note(&l.inner, next.Trail)
			key := target{z.Rule, next.Trail.Path}
			if s, _ := z.Rule.Locate(next.LinkPlace); s == Above {
				key.path = link // a glob may match differently through each link
			}
			if !followed[key] && next.worthFollowing(l.Zones[z.Index], link) {
				followed[key] = true
				l.Zones = append(l.Zones, next)
			}
		}
	}
	l.index = newIndex(l.Zones)
	return l
}

// noteFault keeps an error that may not come again. Any other is the tree's own, and a scan reports it.
func (l *layout) noteFault(path string, err error) {
	if l.fault == nil && files.IsFault(err) {
		l.fault = &UnreadableError{Path: path, Err: err}
	}
}

// list walks one zone and returns the symlinks in it.
func (l *layout) list(at *fsys.Cursor, z *Zone) (links []string) {
	if !z.Trail.IsDir() && z.Trail.Path != "/" {
		return nil
	}
	enter := func(dir string) {
		st, err := files.Lstat(dir)
		l.noteFault(dir, err)
		l.inner = append(l.inner, dependency{files.Step{Path: dir, Stamp: st}, true})
		l.wasYoung = l.wasYoung || st.Young(time.Now())
		if st.IsDir() {
			l.folders[st.ID] = append(l.folders[st.ID], folder{z, dir})
		}
	}
	l.err = z.Walk(at, enter, func(f Found) error {
		if f.kind == fs.ModeSymlink {
			links = append(links, fsys.Join(f.Dir, f.Name))
		}
		if z.Pattern != nil && f.Position == Inside {
			if s, _ := z.Locate(f.Dir); s == Above {
				l.matches = append(l.matches, fsys.Join(f.Dir, f.Name))
			}
		}
		if l.entries++; l.entries > z.Limit {
			return TooMany(z.Rule)
		}
		return nil
	}, l.noteFault)
	slices.Sort(links)
	return links
}

// worthFollowing reports whether the target of a link is live data that home,
// the zone of the rule's base, does not already hold.
func (z *Zone) worthFollowing(home *Zone, link string) bool {
	target := z.Trail.Path
	if s, _ := z.Rule.Locate(z.LinkPlace); s == Above && !z.Trail.IsDir() || z.Trail.IsDevice() {
		return false
	}
	if slices.ContainsFunc(z.Trail.Visited, func(s files.Step) bool { return s.Path == "/proc" || s.Path == "/sys" }) {
		return false
	}
	if files.Within(link, target) && target != link {
		return false
	}
	if files.Within(home.Trail.Path, target) {
		return false
	}
	s, _ := home.Locate(target)
	return s != Inside
}

// large reports whether checking the layout costs more than a few system calls.
func (l *layout) large() bool { return len(l.inner) > 128 || l.entries > LargeTree }

// manyBases reports the same of the declared paths alone.
func (l *layout) manyBases() bool { return len(l.bases) > 128 }

// linkedTo finds the rule that protects a file with this inode.
func (l *layout) linkedTo(id files.ID) *Rule {
	if l.files != nil {
		return l.files[id]
	}
	l.files = map[files.ID]*Rule{}
	var walker, at fsys.Cursor
	defer walker.Close()
	defer at.Close()
	for _, z := range l.Zones {
		_ = z.Walk(&walker, func(string) {}, func(f Found) error { // this visit never fails
			if f.kind.IsRegular() {
				if st, err := at.Stat(f.Dir, f.Name); err == nil {
					l.files[st.ID] = z.Rule
				}
			}
			return nil
		}, func(string, error) {})
	}
	return l.files[id]
}
