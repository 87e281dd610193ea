package draft

import (
	"io"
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
		"/usr/local/share /var/lib /var/log /var/run /var/lock /var/cache /var/spool /var/tmp /var/backups /var/local /var/opt /var/mail /var/www " +
		"/etc/default /etc/cron.d /etc/systemd /run/lock /run/user /dev/shm /private/tmp /private/var /private/etc "
	return strings.Contains(shared, " "+path+" ") || filepath.Dir(path) == "/" &&
		strings.Contains(" / /bin /sbin /lib /etc /usr /var /run /tmp /opt /srv /home /root /mnt /media /boot /Users ", " "+path+" ")
}

// resolve follows a path's links. It remembers, since a run may write thousands of files.
func (d *Draft) resolve(path string) string {
	if !filepath.IsAbs(path) || strings.Contains(path, wild) {
		return path
	} else if _, ok := d.resolved[path]; !ok {
		d.resolved[path] = files.Resolve(path)
	}
	return d.resolved[path]
}

// tooBroad reports whether a path holds more than this script's state, or is no file at all.
func (d *Draft) tooBroad(path string) bool {
	if broad, known := d.broad[path]; known {
		return broad
	}
	home := d.Getenv("HOME")
	holds := func(dir string) bool { return filepath.IsAbs(dir) && files.Within(d.resolve(dir), d.resolve(path)) }
	device := files.Within(path, "/dev") && !strings.HasPrefix(path, "/dev/shm/") || files.Within(path, "/proc") || files.Within(path, "/sys")
	d.broad[path] = device || isSystemFolder(path) || parent(path) == "/home" || slices.ContainsFunc(d.Helpers, holds) || slices.ContainsFunc([]string{
		d.Path, d.Dir, os.TempDir(), os.Getenv("HOME") + "/.local/state/legate", os.Getenv("XDG_STATE_HOME"),
		home + "/.config", home + "/.cache", home + "/.local/share", home + "/.local/state",
	}, holds)
	return d.broad[path]
}

// namedPaths lists what the arguments and the script's variables would name, if they were paths.
func (d *Draft) namedPaths() []string {
	paths := d.argumentPaths()
	for _, name := range slices.Concat(d.PassEnv, d.variables) {
		if value := d.Getenv(name); filepath.IsAbs(value) {
			paths = append(paths, d.resolve(value))
		}
	}
	return paths
}

func (d *Draft) argumentPaths() (paths []string) {
	for _, arg := range d.Args {
		if _, value := cutOption(arg); value != "" && value[0] != '-' {
			paths = append(paths, d.resolve(absolute(value, d.Job.Dir)))
		}
	}
	return paths
}

// isArgument reports whether an argument names a path, a folder that holds it, or the file that it is named after.
func (d *Draft) isArgument(path string) bool {
	return slices.ContainsFunc(d.argumentPaths(), func(arg string) bool { return files.Within(path, arg) && !d.tooBroad(arg) || isCompanion(path, arg) })
}

// inputFolders lists the folders from which the script may take the names of its files.
func (d *Draft) inputFolders() []string {
	paths := d.argumentPaths()
	for _, c := range d.constants {
		paths = append(paths, d.resolve(c.path))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isFolder(path) || d.tooBroad(path) })
}

// isHuge reports whether a path is too much to copy and hash on every run.
func isHuge(path string) bool {
	const mostBytes, mostFiles = 256 << 20, 20_000
	var bytes, count int64
	walk(path, func(_ string, stamp files.Stamp) bool {
		bytes, count = bytes+stamp.Size, count+1
		return bytes <= mostBytes && count <= mostFiles
	})
	return bytes > mostBytes || count > mostFiles
}

// walk visits what a path matches, and all that is below that, for as long as visit returns true.
// It passes over what cannot be read.
func walk(pattern string, visit func(path string, stamp files.Stamp) bool) {
	roots, _ := filepath.Glob(asGlob(pattern)) // the pattern is well formed
	for _, root := range roots {
		if filepath.WalkDir(files.Resolve(root), func(path string, _ fs.DirEntry, _ error) error {
			if stamp, err := files.Lstat(path); err == nil && !visit(path, stamp) {
				return io.EOF
			}
			return nil
		}) != nil {
			return
		}
	}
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
	if entries, err := os.ReadDir(path); err == nil && !covered && !d.guards(path) && !holds(d.Path) && slices.ContainsFunc(pathsOf(d.Rewrite, d.State, d.Protect), holds) {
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
