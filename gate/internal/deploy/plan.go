package deploy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/watch/files"
)

// Targets returns the absolute path at which [Install] would put each file, with
// links among the folders resolved. It writes nothing, and fails as Install would
// if a link below targetDir leads out of it.
func Targets(targetDir string, sources []capture.File) ([]string, error) {
	dir, _, err := resolveFolder(targetDir)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(sources))
	for i, f := range sources {
		name, _, err := locate(dir, f.Name)
		if err != nil {
			return nil, err
		}
		paths[i] = filepath.Join(dir, name)
	}
	return paths, nil
}

// plan fills the record with what has to change, and backs that up. It does not
// write to the target.
func (d *deployment) plan(sources []capture.File, result *Result) error {
	planned := map[string]state{}
	for _, f := range sources {
		name, _, err := locate(d.target.path, f.Name)
		if err != nil {
			return err
		}
		before := d.target.look(name)
		after := state{Type: typeFile, Mode: uint32(f.Mode.Perm()), SHA256: f.SHA256}
		if before.Type == typeFile {
			after.Owner = before.Owner
		}
		twin, shared := planned[name]
		if shared && !twin.same(after) {
			return fmt.Errorf("a link in the target makes two different files of the subject land on %s; remove the link", name)
		}
		planned[name] = after
		if !shared {
			d.record.Holds = append(d.record.Holds, holding{Name: rawPath(name), State: after})
		}
		if before.same(after) {
			result.Unchanged = append(result.Unchanged, f.Name)
			continue
		}
		result.Installed = append(result.Installed, f.Name)
		if shared {
			continue
		}
		captured := func() (io.ReadCloser, error) { return io.NopCloser(f.Reader()), nil }
		if err := d.include(entry{Name: rawPath(name), Before: before, After: after}, captured); err != nil {
			return err
		}
	}
	return nil
}

// include backs up one file that is to change, and enters it in the record with the folders that it needs.
func (d *deployment) include(e entry, content source) error {
	name := string(e.Name)
	switch e.Before.Type {
	case typeOther:
		return fmt.Errorf("%s cannot be replaced: %w", name, e.Before.problem)
	case typeFile:
		if err := d.target.copyOut(name, e.Before, d.record.backup(len(d.record.Files))); err != nil {
			return fmt.Errorf("back up %s: %w", name, err)
		}
	}
	_, missing, err := locate(d.target.path, name)
	if err != nil {
		return err
	}
	for _, folder := range missing {
		if !slices.Contains(d.record.Folders, rawPath(folder)) {
			d.record.Folders = append(d.record.Folders, rawPath(folder))
		}
	}
	d.record.Files, d.sources = append(d.record.Files, e), append(d.sources, content)
	return nil
}

func subjectLast(sources []capture.File, main string) ([]capture.File, error) {
	i := slices.IndexFunc(sources, func(f capture.File) bool { return f.Name == main })
	if i < 0 {
		return nil, fmt.Errorf("the subject %s is not among the files to deploy", main)
	}
	return slices.Concat(sources[:i], sources[i+1:], sources[i:i+1]), nil
}

// locate returns where name lands in the real folder dir, and the folders that
// have to be made for it, all relative to dir. A link in name's own place is not
// followed: it is what gets replaced.
func locate(dir, name string) (string, []string, error) {
	if !filepath.IsLocal(name) {
		return "", nil, fmt.Errorf("%q is not a name inside the target", name)
	}
	parent, absent, err := resolveFolder(filepath.Join(dir, filepath.Dir(name)))
	if err != nil {
		return "", nil, err
	}
	rel, inside := files.Below(parent, dir)
	if !inside {
		return "", nil, fmt.Errorf("a link would put %s in %s, outside the target %s; replace the link with a folder", name, parent, dir)
	}
	var missing []string
	for _, folder := range absent {
		if sub, inside := files.Below(folder, dir); inside {
			missing = append(missing, sub)
		}
	}
	return filepath.Join(rel, filepath.Base(name)), missing, nil
}

// resolveFolder makes path absolute and resolves its links, as far as it exists.
// It also returns the folders that do not exist yet, outermost first.
func resolveFolder(path string) (resolved string, missing []string, err error) {
	if path == "" {
		return "", nil, errors.New("the folder's name is empty")
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", nil, err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if resolved, missing, err = resolveFolder(filepath.Dir(path)); err != nil {
			return "", nil, err
		}
		resolved = filepath.Join(resolved, filepath.Base(path))
		return resolved, append(missing, resolved), nil
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s is a link to nothing; create the folder that it names, or remove it", path)
	} else if err != nil {
		return "", nil, err
	} else if !info.IsDir() {
		return "", nil, fmt.Errorf("%s is not a folder; move it away, or name another folder", path)
	}
	resolved, err = filepath.EvalSymlinks(path)
	return resolved, nil, err
}
