package draft

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/legate-ci/legate/reports"
)

// wild stands in a path for the part of a name that will not be the same next time. No file's name holds it.
const wild = "\x00"

// A Write is a path that a run of the script changed.
type Write struct {
	Path   string // free of links
	Change reports.ChangeKind
	Folder bool
	Filled bool // it is a file with something in it
	Grew   bool // it is a new file, or one that was only added to

	pattern string // Path, with wildcards
	once    bool   // a second run wrote nothing like it
}

// SetWrites takes in what a real run wrote, and what a second one did, if there was one.
func (d *Draft) SetWrites(first, second []Write) {
	v := d.vocabulary()
	d.writes = v.generalise(first)
	if second != nil {
		reconcile(d.writes, v.generalise(second))
	}
	v.generaliseInputs(d.writes, d.inputFolders(), d.tooBroad)
}

// A vocabulary holds the names that the script, its arguments and its settings spell out, and which therefore last.
type vocabulary struct {
	words, paths map[string]bool
	number       *regexp.Regexp
	calendar     map[string]bool
	letters      *regexp.Regexp
}

func (d *Draft) vocabulary() *vocabulary {
	v := &vocabulary{words: map[string]bool{}, paths: map[string]bool{}, calendar: map[string]bool{}, letters: regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)}
	known := slices.Concat(d.namedPaths(), []string{d.Dir, d.Job.Dir, d.Path, d.Getenv("HOME")})
	text := strings.Join(d.Args, " ")
	if d.Language != "" {
		text += " " + d.source
	}
	for _, path := range slices.Concat(d.namedPaths(), d.Foreign, d.Job.EnvFiles) {
		text += " " + smallText(path)
	}
	for _, c := range d.constants {
		known = append(known, c.path)
	}
	for _, path := range append(known, regexp.MustCompile(`\B/[^\s"':=;,]+`).FindAllString(text, -1)...) {
		if filepath.IsAbs(path) && !v.paths[path] {
			for _, path := range []string{filepath.Clean(path), d.resolve(path)} {
				for ; !v.paths[path]; path = parent(path) {
					v.paths[path] = true
				}
			}
		}
	}
	for _, word := range regexp.MustCompile(`[\w.-]+`).FindAllString(text, -1) {
		v.words[word], v.words[stem(word)] = true, true
	}
	// A single digit is a generation, as in log.1, unless the script reads the calendar.
	digits := `\d[\d_:.T-]*\d`
	if d.Language != "" && d.mentions(`%-?[uwe]\b|%-[dmH]|weekday|getDa[yt]|\.(w?day|hour|month)\b`) {
		digits += `|\d`
	}
	v.number = regexp.MustCompile(`\b[0-9a-f]{8,}\b|` + digits)
	for i := range 12 {
		for _, name := range []string{time.Month(i + 1).String(), time.Weekday(i % 7).String()} {
			v.calendar[strings.ToLower(name)], v.calendar[strings.ToLower(name[:3])] = true, true
		}
	}
	return v
}

// smallText returns what a file of settings holds, and nothing for any other kind of file.
func smallText(path string) string {
	const most = 64 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, most)) // less text only means more wildcards
	return string(text)
}

// generalise puts wildcards for what looks like a date, a counter or a digest in each path.
func (v *vocabulary) generalise(writes []Write) []Write {
	writes = slices.Clone(writes)
	patterns := map[string]string{}
	var pattern func(path string) string
	pattern = func(path string) string {
		if v.paths[path] || path == "/" {
			return path
		} else if patterns[path] == "" {
			patterns[path] = filepath.Join(pattern(parent(path)), v.generaliseName(path))
		}
		return patterns[path]
	}
	for i, w := range writes {
		writes[i].pattern = pattern(w.Path)
	}
	return writes
}

// generaliseName returns the last name of path, with wildcards for what would differ tomorrow.
func (v *vocabulary) generaliseName(path string) string {
	name := filepath.Base(path)
	switch {
	case v.words[name] && strings.ContainsFunc(name, unicode.IsLetter):
		return name
	case Printable(name) != name || strings.HasSuffix(parent(path), "/objects") && len(name) == 2:
		return wild // no manifest could spell it, or it starts a digest
	}
	name = v.letters.ReplaceAllStringFunc(v.number.ReplaceAllString(name, wild), func(word string) string {
		if v.calendar[strings.ToLower(word)] {
			return wild
		}
		return word
	})
	// Wildcards with only punctuation between them are one.
	if first, last := strings.Index(name, wild), strings.LastIndex(name, wild); first < last && !strings.ContainsFunc(name[first:last], unicode.IsLetter) {
		return name[:first] + name[last:]
	}
	return name
}

// generaliseInputs puts wildcards for the names that came from the day's data, such as those of the files
// in an inbox: what was deleted, what is named after an input, and what is one of several like it.
func (v *vocabulary) generaliseInputs(writes []Write, inputs []string, tooBroad func(string) bool) {
	data, alike := map[string]string{}, map[string]int{} // the folder of each input, by its stem
	for _, dir := range inputs {
		entries, _ := os.ReadDir(dir) // what cannot be listed is no input
		for _, entry := range entries {
			data[stem(entry.Name())] = dir
		}
	}
	kind := func(w Write) string { return filepath.Join(parent(w.Path), wild+filepath.Ext(w.Path)) }
	for _, w := range writes {
		if name := stem(filepath.Base(w.Path)); w.Change == reports.ChangeDeleted && !v.spells(w.Path) {
			data[name] = ""
		} else if !w.Folder && !v.words[name] {
			alike[kind(w)]++
		}
	}
	for i, w := range writes {
		name, extension := filepath.Base(w.pattern), filepath.Ext(w.pattern)
		from, isInput := data[stem(name)]
		if v.spells(w.Path) || strings.Contains(name, wild) || extension == "" && tooBroad(parent(w.Path)) {
			continue
		}
		if isInput && from != parent(w.Path) || !w.Folder && !v.words[stem(name)] && alike[kind(w)] > 1 {
			writes[i].pattern = filepath.Join(parent(w.pattern), wild+extension)
		}
	}
}

// spells reports whether a file's name is spelled out, or is such a name with an ending added.
func (v *vocabulary) spells(path string) bool {
	for known := path; ; known = strings.TrimSuffix(known, filepath.Ext(known)) {
		name := filepath.Base(known)
		if v.paths[known] || v.words[name] && (known == path || filepath.Ext(name) != "") {
			return true
		} else if filepath.Ext(name) == "" || filepath.Ext(name) == name {
			return false
		}
	}
}

// stem is a name up to the first dot after its start.
func stem(name string) string {
	if i := strings.IndexByte(name[min(1, len(name)):], '.'); i >= 0 {
		return name[:i+1]
	}
	return name
}

func parent(path string) string { return filepath.Dir(path) }
