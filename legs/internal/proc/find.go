package proc

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Getenv returns the value that name has in env, where the last entry wins.
func Getenv(env []string, name string) (value string, ok bool) {
	for i := len(env) - 1; i >= 0; i-- {
		if entry := env[i]; len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Find looks a command up as a shell would, had it that PATH and that working
// directory. The process's own play no part.
func Find(name, path, dir string) (string, bool) {
	if strings.Contains(name, "/") {
		return within(dir, name), true
	}
	for folder := range strings.SplitSeq(path, ":") {
		file := within(dir, filepath.Join(folder, name))
		var st unix.Stat_t
		if unix.Stat(file, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFREG && unix.Access(file, unix.X_OK) == nil {
			return file, true
		}
	}
	return "", false
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}
