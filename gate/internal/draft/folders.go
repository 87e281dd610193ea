package draft

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// isSystemFolder reports whether a folder is shared by all that runs on a host.
func isSystemFolder(path string) bool {
	const shared = " /usr/bin /usr/sbin /usr/lib /usr/libexec /usr/share /usr/local /usr/local/bin /usr/local/sbin /usr/local/etc /usr/local/lib " +
		"/usr/local/share /var/lib /var/log /var/run /var/lock /var/cache /var/spool /var/tmp /var/backups /run/lock /private/tmp /private/var /private/etc "
	return strings.Contains(shared, " "+path+" ") || filepath.Dir(path) == "/" &&
		strings.Contains(" / /bin /sbin /lib /etc /usr /var /run /tmp /opt /srv /home /mnt /media /boot /Users ", " "+path+" ")
}

// resolve follows a path's links. It remembers, since a run may write thousands of files.
func (d *Draft) resolve(path string) string {
	if _, ok := d.resolved[path]; !ok {
		d.resolved[path] = files.Resolve(path)
	}
	return d.resolved[path]
}

// tooBroad reports whether a path holds more than this script's state, or is no file at all.
func (d *Draft) tooBroad(path string) bool {
	home := os.Getenv("HOME")
	holds := func(dir string) bool { return filepath.IsAbs(dir) && files.Within(d.resolve(dir), d.resolve(path)) }
	device := files.Within(path, "/dev") && !strings.HasPrefix(path, "/dev/shm/") || files.Within(path, "/proc") || files.Within(path, "/sys")
	return device || isSystemFolder(path) || slices.ContainsFunc(d.Helpers, holds) ||
		slices.ContainsFunc([]string{d.Path, d.Dir, d.WorkDir, os.TempDir(), home + "/.local/state/legate", os.Getenv("XDG_STATE_HOME")}, holds) ||
		slices.Contains([]string{home + "/.config", home + "/.cache", home + "/.local/share"}, path)
}

// isHuge reports whether a path is too much to copy and hash on every run.
func isHuge(path string) bool {
	const mostBytes, mostFiles = 256 << 20, 20_000
	var bytes, count int64
	_ = filepath.WalkDir(files.Resolve(path), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes, count = bytes+info.Size(), count+1
			}
		}
		if bytes > mostBytes || count > mostFiles {
			return fs.SkipAll
		}
		return nil
	})
	return bytes > mostBytes || count > mostFiles
}

// chooseData finds the files that the script reads beside itself, which its copy needs beside it too.
func (d *Draft) chooseData() {
	d.Data = nil
	own := filepath.Dir(d.Path)
	if d.Language == "javascript" || d.Language == "typescript" { // it says whether a .js file is a module
		for _, dir := range []string{own, filepath.Dir(own)} {
			if exists(dir+"/package.json") && d.addData(dir+"/package.json") {
				break
			}
		}
	}
	if d.Language == "" || !d.locatesItself() {
		return
	}
	folders := []string{own}
	for _, helper := range d.Helpers {
		folders = appendNew(folders, filepath.Dir(helper))
	}
	if d.mentions(`["'/]\.\.["'/]|\.parent\.parent\b|parents\[1\]|dirname\W+(os\.path\.)?dirname`) {
		folders = appendNew(folders, filepath.Dir(own))
	}
	for _, c := range d.constants {
		switch {
		case c.path == "" || !strings.Contains(c.Value, escape(filepath.Dir(own))) || strings.Contains(d.source, c.path):
		case files.Within(own, c.path):
			folders = appendNew(folders, c.path)
		case !slices.ContainsFunc(d.constants, func(in *constant) bool { return in.path != c.path && in.path != "" && files.Within(in.path, c.path) }):
			d.addData(c.path)
		default:
			folders = appendNew(folders, c.path)
		}
	}
	for _, dir := range folders {
		entries, _ := os.ReadDir(dir) // what cannot be listed adds nothing
		for _, entry := range entries {
			name, path := entry.Name(), filepath.Join(dir, entry.Name())
			if !isSystemFolder(dir) && !slices.Contains(folders, path) &&
				d.uses(name, `(?m)^[^#\n]*["'/]`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`(["'/\s;)`+"`"+`]|$)`) {
				d.addData(path)
			}
		}
	}
	slices.Sort(d.Data)
}

func (d *Draft) addData(path string) bool {
	holds := func(file string) bool { return files.Within(file, path) }
	covered := slices.ContainsFunc(d.Data, func(dir string) bool { return files.Within(path, dir) })
	foreign := slices.Contains([]string{".git", "node_modules", "__pycache__", "venv", ".venv", "legate-report"}, filepath.Base(path))
	// Where inputs and state share a folder, only the inputs are wanted.
	if entries, err := os.ReadDir(path); err == nil && !covered && !d.guards(path) && !holds(d.Path) && slices.ContainsFunc(d.Guarded(), holds) {
		for _, entry := range entries {
			d.addData(filepath.Join(path, entry.Name()))
		}
		return false
	}
	if covered || foreign || !exists(path) || d.guards(path) || holds(d.Path) || holds(d.Dir) || slices.ContainsFunc(d.Helpers, holds) || isHuge(path) || !d.widen(path) {
		return false
	}
	d.Data = append(slices.DeleteFunc(d.Data, holds), path)
	return true
}
