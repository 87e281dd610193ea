package drafter

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/problem"
)

// freeName returns the file to create, unless a manifest is there already.
func freeName(path string) (string, error) {
	if info, err := os.Stat(path); path == "" || err == nil && info.IsDir() {
		path = filepath.Join(path, "legate.yaml")
	}
	taken, found := []string{filepath.Base(path)}, []string{"legate.yaml", "legate.yml", "legate.json"}
	if slices.Contains(found, taken[0]) {
		taken = found // two of these in one folder are an error
	}
	for _, name := range taken {
		name = filepath.Join(filepath.Dir(path), name)
		if _, err := os.Lstat(name); err == nil {
			return "", occupied(name)
		}
	}
	if filepath.Ext(path) == ".json" {
		return "", problem.New("name a .yaml file", "%s would hold YAML, since JSON has no comments", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return "", problem.New("create it, or choose another --file", "there is no folder %s", filepath.Dir(path))
	}
	return path, nil
}

func occupied(path string) error {
	return problem.New("move it away, or name another with --file", "%s already exists, and init overwrites nothing", path)
}

// create writes the manifest. It is the only file that is ever made in the project, so a kill leaves no other.
func create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return occupied(path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
