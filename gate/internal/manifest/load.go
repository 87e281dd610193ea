package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The limits that keep a mistaken or generated manifest from exhausting the host.
const (
	maxBytes    = 16 << 20
	maxLegs     = 50_000
	maxPath     = 4096
	maxDepth    = 100       // of YAML, and of ${X:-default}
	maxNodes    = 5_000_000 // once aliases are expanded
	maxExpanded = 256 << 20 // bytes of text, once aliases or variables are
)

// Find returns the manifest to load. A path that names a file is returned as
// it is. In a folder, or in the working directory if path is "", Find looks for
// legate.yaml, legate.yml and legate.json, and refuses to choose among them.
func Find(path string) (string, error) {
	folder := ""
	if path != "" {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return path, nil // Load says what is wrong with it
		}
		folder = strings.TrimSuffix(path, "/") + "/"
	}
	var found []string
	for _, name := range Names() {
		_, err := os.Lstat(folder + name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", unreadable(folder+name, err)
		}
		if err == nil && (found == nil || !sameFile(found[0], folder+name)) {
			found = append(found, folder+name)
		}
	}
	switch len(found) {
	case 0:
		return "", unreadable(folder+"legate.yaml", fs.ErrNotExist)
	case 1:
		return found[0], nil
	}
	return "", Problems{{
		File:    found[0],
		Message: "there is more than one manifest here: " + strings.Join(found, ", "),
		Hint:    "keep one, or choose with --file",
	}}
}

// Names lists the names under which a manifest is looked for in a folder.
func Names() []string { return []string{"legate.yaml", "legate.yml", "legate.json"} }

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Load reads and checks the manifest at path. lookupEnv is legate's own
// environment, such as [os.LookupEnv]; it is not called after Load returns.
// An error is always of type [Problems].
func Load(path string, lookupEnv func(string) (string, bool)) (*Manifest, error) {
	raw, err := read(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	dir, _ := filepath.Split(path)
	if !filepath.IsAbs(dir) {
		cwd, err := os.Getwd()
		if err != nil {
			return nil, unreadable(path, err)
		}
		dir = cwd + "/" + dir
	}
	return parse(path, clean(dir), raw, lookupEnv)
}

func parse(path, dir string, raw []byte, lookupEnv func(string) (string, bool)) (*Manifest, error) {
	sum := sha256.Sum256(raw)
	m := &Manifest{Path: path, Dir: dir, SHA256: hex.EncodeToString(sum[:]), outer: map[string]string{}}
	d := newDecoder(m, lookupEnv)
	if root := d.document(raw); root != nil {
		d.manifest(root)
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	m.Warnings = d.warnings
	m.OuterEnv = slices.Sorted(maps.Keys(m.outer))
	return m, nil
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20)

func read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a FIFO would wait for ever
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxBytes:
		return nil, errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := raw.ReadFrom(io.LimitReader(file, maxBytes+1)); err != nil {
		return nil, err
	}
	if raw.Len() > maxBytes {
		return nil, errTooLarge
	}
	return raw.Bytes(), nil
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	p := Problem{File: path, Message: "cannot read the manifest: " + err.Error()}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Message = "cannot read the manifest: no such file"
		p.Hint = "name one with --file, or write one with `legate init SCRIPT`"
	case errors.Is(err, errTooLarge):
		p.Hint = "split the gate, or move long expected output to golden files"
	}
	return Problems{p}
}

// Seeds lists, sorted, the files that legs are given: those that `seed` names,
// and the bodies of replies. Live seeds are not among them. Nor are EnvFiles,
// since a digest would let a guess at a password be checked.
func (m *Manifest) Seeds() []string {
	paths := map[string]bool{}
	for _, r := range m.Rewrite {
		paths[r.SeedPath] = true
	}
	for _, s := range m.State {
		paths[s.SeedPath] = true
	}
	for _, file := range m.replyFiles {
		paths[file] = true
	}
	delete(paths, "")
	return slices.Sorted(maps.Keys(paths))
}

// Goldens lists, sorted, the golden files of all legs.
func (m *Manifest) Goldens() []string {
	paths := map[string]bool{}
	for i := range m.Legs {
		m.Legs[i].Expect.mapMatchers(func(matcher *Matcher) *Matcher {
			if matcher.Golden != "" {
				paths[matcher.Golden] = true
			}
			return matcher
		})
	}
	return slices.Sorted(maps.Keys(paths))
}
