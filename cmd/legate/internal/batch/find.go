package batch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var usualNames = []string{"legate.yaml", "legate.yml", "legate.json"}

// IsPattern reports whether word, such as ./... or jobs/..., stands for every manifest below a folder.
func IsPattern(word string) bool { return word == "..." || strings.HasSuffix(word, "/...") }

// A place is where a manifest is, or why none could be found there.
type place struct {
	path string // of the manifest, or of its folder
	err  error
}

// expand lists the places that a word stands for. There is always one, so a mistyped pattern cannot pass.
func expand(word string) []place {
	if !IsPattern(word) {
		return []place{{path: word}}
	}
	if found := below(strings.TrimPrefix(strings.TrimSuffix(word, "..."), "./")); found != nil {
		return found
	}
	return []place{{word, fmt.Errorf("%s matches no legate.yaml, legate.yml or legate.json", word)}}
}

// below searches dir, which is empty or ends in a slash. It follows no link to a
// folder, and stays out of those that hold other people's code or a tool's files.
func below(dir string) (found []place) {
	entries, err := os.ReadDir(dir + ".")
	if err != nil {
		return []place{{dir + "...", fmt.Errorf("cannot look for manifests in %s: %w", filepath.Clean(dir), errors.Unwrap(err))}}
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return isUsualName(entry.Name()) }) {
		found = append(found, place{path: dir}) // the gate chooses among the names, or refuses to
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name[0] != '.' && name != "node_modules" {
			found = append(found, below(dir+name+"/")...)
		}
	}
	return found
}

func isUsualName(name string) bool { return slices.Contains(usualNames, name) }

// manifestAt is the manifest in the folder at path, or else path itself.
func manifestAt(path string) string {
	dir := path
	if dir != "" {
		dir = strings.TrimSuffix(dir, "/") + "/"
	}
	for _, name := range usualNames {
		if _, err := os.Lstat(dir + name); err == nil {
			return dir + name
		}
	}
	return path
}

// identity is the same for every spelling of one manifest's path. A link to a
// manifest stays distinct, since it may be the gate of the folder that it is in.
func identity(path string) string {
	dir, name := filepath.Split(manifestAt(path))
	if resolved, err := filepath.EvalSymlinks(dir + "."); err == nil {
		dir = resolved
	}
	if filepath.IsAbs(dir) {
		here, _ := os.Getwd() // without one, Rel fails and the path stays as it is
		here, _ = filepath.EvalSymlinks(here)
		if relative, err := filepath.Rel(here, dir); err == nil {
			dir = relative
		}
	}
	return filepath.Join(dir, name)
}
