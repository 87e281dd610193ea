package draft

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// systemFolders are shared by all that runs on a host.
var systemFolders = []string{
	"/", "/bin", "/sbin", "/lib", "/etc", "/usr", "/var", "/run", "/tmp", "/opt", "/srv", "/home", "/root", "/mnt", "/media", "/boot", "/Users",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share",
	"/usr/local", "/usr/local/bin", "/usr/local/sbin", "/usr/local/etc", "/usr/local/lib", "/usr/local/share",
	"/var/lib", "/var/log", "/var/run", "/var/lock", "/var/cache", "/var/spool", "/var/tmp", "/var/backups", "/var/local", "/var/opt", "/var/mail", "/var/www",
	"/etc/default", "/etc/cron.d", "/etc/systemd", "/run/lock", "/run/user", "/dev/shm", "/private/tmp", "/private/var", "/private/etc",
}

func isSystemFolder(path string) bool { return slices.Contains(systemFolders, path) }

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
