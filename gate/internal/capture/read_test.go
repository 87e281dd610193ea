package capture

import (
	"os"
	"strings"
	"testing"
	"time"
)

func interfering(hook func(moment, string)) *reader {
	return &reader{maxFile: MaxFileSize, maxTotal: MaxTotalSize, interfere: hook}
}

// race captures lib/a.py, three chunks long, and calls act the first time that
// the read of the file named when reaches the moment m.
func race(t *testing.T, m moment, when string, act func(tree)) (tree, *Capture, error) {
	tr := newTree(t, "app/bin/lib/a.py", "decoy/main.py", "decoy/lib/a.py")
	tr.write("app/bin/lib/a.py", strings.Repeat("a", 3*chunkSize))
	tr.must(os.Chtimes(tr.path("app/bin/lib/a.py"), time.Time{}, time.Unix(1, 0)))
	acted := false
	c, err := interfering(func(now moment, name string) {
		if now == m && name == when && !acted {
			acted = true
			act(tr)
		}
	}).take(tr.request("lib/a.py"))
	if !acted {
		t.Fatal("the moment never came")
	}
	return tr, c, err
}

func TestRacesRefuseTheCapture(t *testing.T) {
	const file = "app/bin/lib/a.py"
	// A link back to the very same file passes every check but the one on links.
	linkBack := func(name string) func(tree) {
		return func(tr tree) { tr.rename(name, "moved"); tr.add(name + " -> $TREE/moved") }
	}
	resize := func(size int64) func(tree) {
		return func(tr tree) { tr.must(os.Truncate(tr.path(file), size)) }
	}
	for name, c := range map[string]struct {
		at   moment
		act  func(tree)
		want changeError
	}{
		"file swapped for a link":      {beforeWalk, func(tr tree) { tr.remove(file); tr.add(file + " -> $TREE/decoy/lib/a.py") }, errSwapped},
		"file swapped for a link back": {beforeWalk, linkBack(file), errSwapped},
		"ancestor swapped for a link":  {beforeWalk, linkBack("app/bin/lib"), errSwapped},
		"ancestor replaced":            {beforeWalk, func(tr tree) { tr.rename("app/bin/lib", "moved"); tr.rename("decoy/lib", "app/bin/lib") }, errSwapped},
		"file swapped for a FIFO":      {beforeWalk, func(tr tree) { tr.remove(file); tr.add(file + "|") }, errSwapped},
		"file removed":                 {beforeWalk, func(tr tree) { tr.remove(file) }, errSwapped},
		"opened to all after trust":    {beforeWalk, func(tr tree) { tr.chmod(file, 0o666) }, errEdited},
		"growth":                       {afterChunk, resize(3*chunkSize + 1), errGrew},
		"truncation":                   {afterChunk, resize(chunkSize + 1), errShrank},
		"overwrite":                    {afterChunk, func(tr tree) { tr.write(file, strings.Repeat("b", 3*chunkSize)) }, errEdited},
		"renamed over during the read": {afterChunk, func(tr tree) { tr.rename("decoy/lib/a.py", file) }, errSwapped},
	} {
		t.Run(name, func(t *testing.T) {
			tr, _, err := race(t, c.at, "lib/a.py", c.act)
			tr.equal(&Error{[]Failure{{tr.path(file), KindChanged, string(c.want)}}}, err)
		})
	}
}

func replaceRoot(tr tree) { tr.rename("app/bin", "moved"); tr.rename("decoy", "app/bin") }

func TestRootReplacedBeforeItIsOpen(t *testing.T) {
	tr, _, err := race(t, beforeAnchor, "lib/a.py", func(tr tree) {
		// The files are the selected ones, so only the root's identity tells.
		replaceRoot(tr)
		tr.remove("app/bin/lib")
		tr.rename("moved/lib", "app/bin/lib")
	})
	tr.equal([]string{"app/bin/lib/a.py changed", "app/bin/main.py changed"}, tr.failures(err))
}

func TestRootReplacedOnceItIsOpen(t *testing.T) {
	tr, c, err := race(t, beforeWalk, "lib/a.py", replaceRoot)
	tr.must(err)
	tr.equal("app/bin/main.py", string(c.Subject().Bytes()))
	tr.equal(strings.Repeat("a", 3*chunkSize), string(c.Files[0].Bytes()))
	tr.equal(2, len(c.Changed()))
}

func TestLimits(t *testing.T) {
	tr := newTree(t, "app/bin/a", "app/bin/b")
	for _, name := range []string{"a", "b", "main.py"} {
		tr.write("app/bin/"+name, "1234")
	}
	_, err := (&reader{maxFile: 4, maxTotal: 12}).take(tr.request("*"))
	tr.must(err)
	_, err = (&reader{maxFile: 4, maxTotal: 11}).take(tr.request("*"))
	tr.equal([]string{"app/bin/main.py too_large"}, tr.failures(err))
	_, err = (&reader{maxFile: 3, maxTotal: 12}).take(tr.request("*"))
	tr.equal(3, len(tr.failures(err)))
}
