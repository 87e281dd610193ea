package expect

import (
	"cmp"
	"errors"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
)

func (c *checker) writes(want *manifest.Writes, got []reports.Change) {
	if got == nil {
		c.unchecked("writes", want.Line, errors.New("this fence does not list a leg's writes"))
		return
	}
	var stray []reports.Change
	leadsToAllowed := map[string]bool{}
	for _, write := range got {
		if !Allowed(want.Globs, write.Path) {
			stray = append(stray, write)
			continue
		}
		for dir := path.Dir(write.Path); !leadsToAllowed[dir]; dir = path.Dir(dir) {
			leadsToAllowed[dir] = true
		}
	}
	stray = slices.DeleteFunc(stray, func(write reports.Change) bool {
		return write.Change == reports.ChangeCreated && leadsToAllowed[write.Path]
	})
	if len(stray) == 0 {
		c.Passed++
		return
	}
	c.fail("writes", want.Line, reports.Failure{
		Message:  "the leg wrote to paths that writes does not list",
		Expected: cmp.Or(list(c, want.Globs, func(glob string) string { return glob }), "no writes"),
		Actual:   list(c, stray, func(write reports.Change) string { return string(write.Change) + " " + write.Path }),
	})
}

// Allowed reports whether a glob matches file or a folder above it.
func Allowed(globs []string, file string) bool {
	for {
		if slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(path.Clean(glob), file) }) {
			return true
		}
		parent := path.Dir(file)
		if parent == file || parent == "/" {
			return slices.Contains(globs, "/")
		}
		file = parent
	}
}
