package draft

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// chooseState lists the narrowest paths that hold the given writes, today's and tomorrow's.
func (d *Draft) chooseState(writes []Write) {
	var logs []string
	if d.Dry != nil {
		for _, w := range d.Dry.Logs {
			logs = appendNew(logs, w.pattern)
		}
	}
	whole, leading := map[string]bool{}, map[string]bool{} // folders that came or went; and those above a write
	for _, w := range d.writes {
		whole[w.pattern] = w.Folder && w.Change != reports.ChangeMetadata
		for dir := parent(w.pattern); !leading[dir]; dir = parent(dir) {
			leading[dir] = true
		}
	}
	roots, arguments := map[string]bool{}, d.argumentPaths()
	for _, w := range writes {
		switch root := d.rootOf(w.pattern, whole, arguments); {
		case d.tooBroad(root) || slices.Contains(logs, w.pattern):
		case w.Folder && w.Change == reports.ChangeCreated && leading[w.pattern] || filepath.Base(root) == wild:
			d.Allowed = appendNew(d.Allowed, root) // a folder for other files; or a name that could be anyone's
		default:
			roots[root] = true
		}
	}
	for _, root := range d.gather(roots) {
		d.State = append(d.State, Entry{Path: root, Huge: isHuge(root)})
	}
	d.Allowed = slices.DeleteFunc(d.Allowed, func(path string) bool {
		return slices.ContainsFunc(d.State, func(e Entry) bool { return files.Within(path, e.Path) })
	})
	for _, log := range logs {
		d.State = append(d.State, Entry{Path: log, Huge: isHuge(log), Log: true})
	}
}

// rootOf returns the outermost path that stands for a write: a folder that an argument names, a repository,
// a folder that came or went, or one in which names vary. No such folder is shared with other programs.
func (d *Draft) rootOf(pattern string, whole map[string]bool, arguments []string) string {
	root := pattern
	for path := pattern; path != "/"; path = parent(path) {
		switch name := filepath.Base(path); {
		case strings.Contains(name, wild) && d.tooBroad(parent(path)):
			root = path
		case strings.Contains(name, wild):
			root = parent(path)
		case !slices.Contains(arguments, path) && generation(name) > 0: // tomorrow's rotation has one more
			root = filepath.Join(parent(path), name[:generation(name)]+wild)
		case (whole[path] || name == ".git" || slices.Contains(arguments, path)) && !d.tooBroad(path):
			root = path
		}
	}
	return root
}

// generation returns where the number starts in a name such as daily.0 or app.log.1.gz, or else 0.
func generation(name string) int {
	for i := 1; i+1 < len(name); i++ {
		if name[i] == '.' && '0' <= name[i+1] && name[i+1] <= '9' && (i+2 == len(name) || name[i+2] == '.') {
			return i + 1
		}
	}
	return 0
}

// gather sorts roots, and lets a folder stand for those that crowd it.
func (d *Draft) gather(roots map[string]bool) []string {
	const crowd, most = 4, 12
	for changed := true; changed; {
		changed = false
		below := map[string]int{}
		for root := range roots {
			for dir := parent(root); dir != "/"; dir = parent(dir) {
				if roots[dir] {
					delete(roots, root)
				}
			}
		}
		for root := range roots {
			below[parent(root)]++
		}
		tooMany := len(roots) > most
		for dir, count := range below {
			if (count >= crowd || tooMany) && !d.tooBroad(dir) {
				roots[dir], changed = true, true
			}
		}
	}
	return slices.Sorted(maps.Keys(roots))
}

// guessState lists the paths that the source writes through a variable, with no constant
// between, or through a constant that cannot be rewritten.
func (d *Draft) guessState() {
	templates := d.writtenUnderVariables()
	for _, c := range d.constants {
		if c.demoted && c.Written {
			templates = append(templates, cmp.Or(c.Value, escape(c.path)))
		}
	}
	for _, template := range templates {
		path, ok := d.expand(template)
		if path = absolute(path, d.Job.Dir); ok && !d.guards(path) && !d.tooBroad(path) {
			d.State = append(d.State, Entry{Path: path, Template: template, Huge: isHuge(path)})
		}
	}
}

// covers reports whether path lies in root, which may hold wildcards.
func covers(root, path string) bool {
	return files.Within(path, root) || strings.Contains(root, wild) && doublestar.MatchUnvalidated(asGlob(root)+"/**", path)
}

// AddLogs reports whether all that a dry run wrote are logs, and if so makes them state that it may write.
func (d *Draft) AddLogs(dry *DryRun, writes []Write) bool {
	writes = slices.DeleteFunc(d.vocabulary().generalise(writes), func(w Write) bool { return w.Folder && w.Change == reports.ChangeCreated })
	if slices.ContainsFunc(writes, func(w Write) bool { return !d.isLog(w) }) {
		return false
	}
	for i, w := range writes { // two real runs know better which part of the name varies
		if j := slices.IndexFunc(d.writes, func(real Write) bool { return real.Path == w.Path || covers(real.pattern, w.Path) && !real.Folder }); j >= 0 {
			writes[i].pattern = d.writes[j].pattern
		}
	}
	dry.Logs = writes
	return true
}

// isLog reports whether a write added to a file that its name, its folder or its constant calls a log.
func (d *Draft) isLog(w Write) bool {
	names := filepath.Base(w.Path) + " " + filepath.Base(parent(w.Path))
	for _, c := range d.constants {
		if d.resolve(c.path) == w.Path {
			names += " " + c.Name
		}
	}
	words := strings.FieldsFunc(strings.ToLower(names), func(r rune) bool { return r < 'a' || r > 'z' })
	return w.Grew && slices.ContainsFunc(words, func(word string) bool { return slices.Contains([]string{"log", "logs", "logfile", "syslog"}, word) })
}
