package expect

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// changed checks whether the leg changed the path, or anything below it. It
// does not look at the files, since one that was deleted matches no glob.
func (c *checker) changed(label string, check manifest.FileCheck, changes func(string) ([]string, error)) {
	m := check.Matcher
	if changes == nil {
		c.unchecked(label+" changed", m.LineOf("changed"), errors.New("the leg's changes were not recorded"))
		return
	}
	root, covers := check.Path, func(file string) bool { return files.Within(file, check.Path) }
	if check.Glob {
		pattern := contentsOf(check.Path)
		root, covers = check.Folder(), func(file string) bool {
			for ; file != "/" && file != "."; file = path.Dir(file) {
				if doublestar.MatchUnvalidated(pattern, file) {
					return true
				}
			}
			return false
		}
	}
	paths, err := changes(root)
	if err != nil {
		c.unchecked(label+" changed", m.LineOf("changed"), err)
		return
	}
	paths = slices.DeleteFunc(slices.Sorted(slices.Values(paths)), func(file string) bool { return !covers(file) })
	failure := reports.Failure{Message: "the leg did not create, change or delete it"}
	if len(paths) > 0 {
		failure = reports.Failure{Message: "the leg changed it", Actual: list(c, paths, func(file string) string { return file })}
	}
	c.verdict(*m.Changed == (len(paths) > 0), label, m, "changed", failure)
}

// count checks how many entries of any kind the path or glob finds.
func (c *checker) count(fsys fs.FS, name, label string, check manifest.FileCheck) {
	m := check.Matcher
	var names []string
	var err error
	if check.Glob {
		names, err = glob(fsys, name, false)
	} else if info, statErr := notExist(fs.Lstat(fsys, name)); statErr == nil && info.IsDir() {
		c.fail(label+" count", m.LineOf("count"), reports.Failure{Message: "it is a folder; to count what it holds, end the path with /*"})
		return
	} else if statErr == nil {
		names = []string{name}
	} else if !errors.Is(statErr, fs.ErrNotExist) {
		err = statErr
	}
	if err != nil {
		c.unchecked(label+" count", m.LineOf("count"), err)
		return
	}
	actual := strconv.Itoa(len(names))
	if len(names) > 0 {
		actual += ":\n" + list(c, names, func(name string) string { return "/" + name })
	}
	c.verdict(len(names) == *m.Count, label, m, "count", reports.Failure{Expected: strconv.Itoa(*m.Count), Actual: actual})
}

// link checks the text of a symbolic link, whose target need not exist. It
// returns false if nothing more can be checked at that name.
func (c *checker) link(fsys fs.FS, name, label string, check manifest.FileCheck) bool {
	m := check.Matcher
	info, err := notExist(fs.Lstat(fsys, name))
	var target string
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.absent(label, check, "it does not exist")
		return false
	case err == nil && info.Mode().Type() != fs.ModeSymlink:
		c.fail(label+" link", m.LineOf("link"), reports.Failure{Message: "it is not a symbolic link"})
		return true
	case err == nil:
		target, err = fs.ReadLink(fsys, name)
	}
	if err != nil {
		c.unchecked(label+" link", m.LineOf("link"), fmt.Errorf("reading the link: %w", err))
		return false
	}
	c.verdict(target == *m.Link, label, m, "link", reports.Failure{Expected: c.brief(*m.Link), Actual: c.brief(target)})
	return true
}
