package watch

import (
	"io/fs"
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A zone is a real location to which a rule applies: where its base resolves,
// or where a link found in it leads.
type zone struct {
	*rule
	trail  trail
	rel    string // the link's place under the rule's base
	linked bool
}

// judge places a real path.
func (z *zone) judge(path string) (s standing, depth int) {
	rest, ok := fsys.Under(z.trail.path, path)
	if !ok {
		return outside, 0
	}
	return z.rule.judge(fsys.Join(z.rel, rest))
}

// A find is a name that a walk came upon.
type find struct {
	dir, name string
	kind      fs.FileMode
	standing  standing
}

// walk visits what lies under a zone's top and is, or may lead to, something
// protected. It follows no link. enter is called before a folder is listed,
// and failed when that did not work.
func (z *zone) walk(at *fsys.Cursor, enter func(dir string), visit func(find) error, failed func(dir string, err error)) error {
	for todo := []string{z.trail.path}; len(todo) > 0; {
		dir := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		enter(dir)
		var stop error
		err := at.List(dir, func(name string, kind fs.FileMode) error {
			f := find{dir, name, kind, inside}
			if !z.whole() {
				f.standing, _ = z.judge(fsys.Join(dir, name))
			}
			if f.standing == outside || f.standing == above && kind&(fs.ModeDir|fs.ModeSymlink) == 0 {
				return nil
			}
			if kind.IsDir() {
				todo = append(todo, fsys.Join(dir, name))
			}
			stop = visit(f)
			return stop
		})
		if stop != nil {
			return stop
		} else if err != nil && !fsys.Absent(err) {
			failed(dir, err)
		}
	}
	return nil
}

// A layout is where a set's rules lead at one moment.
type layout struct {
	zones   []*zone
	matches []string             // what the globs matched
	folders map[fsys.ID][]folder // every folder walked, to know it under another mount
	entries int
	err     error // the survey was cut short

	// The layout holds while these are as they were.
	bases, inner []witness
	unproven     bool      // a folder was listed too soon after it changed
	trusted      time.Time // until then a large layout is not checked again

	files map[fsys.ID]*rule // every protected file; filled on first need
}

type folder struct {
	zone *zone
	path string
}

// A witness is a name on which a layout depends.
type witness struct {
	step
	listed bool
}

func (w witness) moved() bool {
	now, _ := fsys.Lstat(w.path)
	return now.ID != w.ID || now.Kind() != w.Kind() || (w.listed || w.IsLink()) && now.Ctime != w.Ctime
}

// survey resolves the rules, and the links that lie in what they protect.
func survey(rules []*rule) *layout {
	l := &layout{folders: map[fsys.ID][]folder{}}
	var at fsys.Cursor
	defer at.Close()
	seen := map[string]bool{}
	note := func(list *[]witness, t trail) {
		for _, s := range t.visited {
			if !seen[s.path] {
				seen[s.path] = true
				*list = append(*list, witness{step: s})
			}
		}
	}
	for _, r := range rules {
		l.zones = append(l.zones, &zone{rule: r, trail: follow(r.base, true)})
		note(&l.bases, l.zones[r.index].trail)
	}
	type target struct {
		rule *rule
		path string
	}
	followed := map[target]bool{}
	for i := 0; i < len(l.zones) && l.err == nil; i++ {
		z := l.zones[i]
		for _, link := range l.list(&at, z) {
			rest, _ := fsys.Under(z.trail.path, link)
			next := &zone{rule: z.rule, trail: follow(link, true), rel: fsys.Join(z.rel, rest), linked: true}
			note(&l.inner, next.trail)
			key := target{z.rule, next.trail.path}
			if s, _ := z.rule.judge(next.rel); s == above {
				key.path = link // a glob may match differently through each link
			}
			if !followed[key] && next.worthFollowing(l.zones[z.index], link) {
				followed[key] = true
				l.zones = append(l.zones, next)
			}
		}
	}
	return l
}

// list walks one zone and returns the symlinks in it.
func (l *layout) list(at *fsys.Cursor, z *zone) (links []string) {
	if !z.trail.IsDir() && z.trail.path != "/" {
		return nil
	}
	enter := func(dir string) {
		st, _ := fsys.Lstat(dir)
		l.inner = append(l.inner, witness{step{dir, st}, true})
		l.unproven = l.unproven || st.Young(time.Now())
		if st.IsDir() {
			l.folders[st.ID] = append(l.folders[st.ID], folder{z, dir})
		}
	}
	l.err = z.walk(at, enter, func(f find) error {
		if f.kind == fs.ModeSymlink {
			links = append(links, fsys.Join(f.dir, f.name))
		}
		if z.pattern != nil && f.standing == inside {
			if s, _ := z.judge(f.dir); s == above {
				l.matches = append(l.matches, fsys.Join(f.dir, f.name))
			}
		}
		if l.entries++; l.entries > z.limit {
			return tooMany(z.rule)
		}
		return nil
	}, func(string, error) {}) // a scan reports what cannot be read
	slices.Sort(links)
	return links
}

// worthFollowing reports whether the target of a link is live data that home,
// the zone of the rule's base, does not already hold.
func (z *zone) worthFollowing(home *zone, link string) bool {
	target := z.trail.path
	if s, _ := z.rule.judge(z.rel); s == above && !z.trail.IsDir() || z.trail.IsDevice() {
		return false
	}
	if slices.ContainsFunc(z.trail.visited, func(s step) bool { return s.path == "/proc" || s.path == "/sys" }) {
		return false
	}
	if _, loops := fsys.Under(target, link); loops && target != link {
		return false
	}
	if _, loops := fsys.Under(target, home.trail.path); loops {
		return false
	}
	s, _ := home.judge(target)
	return s != inside
}

// large reports whether checking the layout costs more than a few system calls.
func (l *layout) large() bool { return len(l.inner) > 128 || l.entries > largeTree }

// linkedTo finds the rule that protects a file with this inode.
func (l *layout) linkedTo(id fsys.ID) *rule {
	if l.files != nil {
		return l.files[id]
	}
	l.files = map[fsys.ID]*rule{}
	var walker, at fsys.Cursor
	defer walker.Close()
	defer at.Close()
	for _, z := range l.zones {
		_ = z.walk(&walker, func(string) {}, func(f find) error { // this visit never fails
			if f.kind.IsRegular() {
				if st, err := at.Stat(f.dir, f.name); err == nil {
					l.files[st.ID] = z.rule
				}
			}
			return nil
		}, func(string, error) {})
	}
	return l.files[id]
}
