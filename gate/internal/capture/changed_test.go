package capture

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// awaitTick returns once the file system's clock has passed every stamp made so far.
func (t tree) awaitTick() {
	ctime := func() int64 {
		t.write("clock", "tick")
		st, err := files.Lstat(t.path("clock"))
		t.must(err)
		return st.Ctime
	}
	for start := ctime(); ctime() == start; {
	}
}

func TestChanged(t *testing.T) {
	const file = "app/lib/a.py"
	for name, c := range map[string]struct {
		act  func(tree)
		want How
	}{
		"nothing":      {func(tree) {}, ""},
		"new sibling":  {func(tr tree) { tr.add("app/bin/new.txt", "app/lib/new.txt") }, ""},
		"longer":       {func(tr tree) { tr.write(file, file+"!") }, Edited},
		"same size":    {func(tr tree) { tr.write(file, strings.ToUpper(file)) }, Edited},
		"chmod":        {func(tr tree) { tr.chmod(file, 0o755) }, Chmodded},
		"removed":      {func(tr tree) { tr.remove(file) }, Removed},
		"link removed": {func(tr tree) { tr.remove("app/bin/a.py") }, Removed},
		"equal twin":   {func(tr tree) { tr.write("twin", file); tr.rename("twin", file) }, Swapped},
		"FIFO":         {func(tr tree) { tr.remove(file); tr.add(file + "|") }, Swapped},
		"new folder":   {func(tr tree) { tr.rename("app/lib", "old"); tr.add(file) }, Swapped},
		"re-linked":    {func(tr tree) { tr.remove("app/bin/a.py"); tr.add("app/bin/a.py -> main.py") }, Relinked},
		"edited and put back, mtime too": {func(tr tree) {
			info, err := os.Stat(tr.path(file))
			tr.must(err)
			tr.write(file, "other")
			tr.write(file, file)
			tr.must(os.Chtimes(tr.path(file), time.Time{}, info.ModTime()))
		}, Touched},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, file, "app/bin/a.py -> ../lib/a.py")
			captured := tr.take(tr.request("a.py"))
			fingerprint := captured.Fingerprint()
			tr.awaitTick()
			c.act(tr)

			var want []Change
			if c.want != "" {
				want = []Change{{Name: "a.py", Path: tr.path("app/bin/a.py"), How: c.want}}
			}
			for _, settled := range []bool{false, true} {
				captured.originals[0].settled.Store(settled)
				tr.equal(want, captured.Changed())
			}
			tr.equal(file, string(captured.Files[0].Bytes()))
			tr.equal(fingerprint, captured.Fingerprint())
		})
	}
}

// On a coarse clock an edit can leave the stamp as it was. Recent kernels hide
// that, so the test makes it so by adopting the stamp that the edit left.
func TestYoungStampIsNotBelieved(t *testing.T) {
	tr := newTree(t)
	c := tr.take(tr.request())
	o := c.originals[0]
	tr.write("app/bin/main.py", "APP/BIN/MAIN.PY")
	var err error
	o.at.Stamp, err = files.Lstat(o.at.path)
	tr.must(err)

	for age, want := range map[time.Duration]int{time.Millisecond: 1, time.Minute: 0} {
		c.originals[0] = newOriginal(o.file, o.pick, time.Unix(0, o.at.Ctime).Add(age))
		if got := c.Changed(); len(got) != want {
			t.Errorf("read %v after its last change: got %v, want %d changes", age, got, want)
		}
	}
}

func TestChangedMarksData(t *testing.T) {
	tr := newTree(t, "app/bin/site.conf")
	req := tr.request()
	req.Data = []string{"*.conf"}
	c := tr.take(req)
	tr.write("app/bin/site.conf", "")
	tr.equal([]Change{{Name: "site.conf", Path: tr.path("app/bin/site.conf"), How: Edited, Data: true}}, c.Changed())
}

// A new link can get the old one's inode and, on a coarse clock, its times.
func TestRelinkWithTheSameStamp(t *testing.T) {
	tr := newTree(t, "app/bin/a.py", "app/bin/b.py")
	main := tr.path("app/bin/main.py")
	tr.must(errors.Join(os.Remove(main), os.Symlink("a.py", main)))
	c := tr.take(tr.request())
	tr.must(errors.Join(os.Remove(main), os.Symlink("b.py", main)))
	c.originals[0].links[0].Stamp, _ = files.Lstat(main)
	if got := c.Changed(); len(got) != 1 || got[0].How != Relinked {
		t.Errorf("got %v", got)
	}
}
