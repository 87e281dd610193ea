package draft

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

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
