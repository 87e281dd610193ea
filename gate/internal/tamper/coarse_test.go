package tamper

import (
	"os"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// On a file system with whole-second times, a write of as many bytes can leave a stamp as it was.
// These tests make that happen on any file system, by forging what was remembered.

func overwrite(t *testing.T, path string) files.Stamp {
	t.Helper()
	if err := os.WriteFile(path, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	stamp, _ := files.Lstat(path)
	return stamp
}

func TestAYoungStampDoesNotVouchForATree(t *testing.T) {
	path := t.TempDir() + "/file"
	stamp := overwrite(t, path)
	for young, want := range map[bool]int{true: 1, false: 0} {
		tree := &Tree{root: path, top: &node{Stamp: stamp, young: young, digest: "of other bytes"}}
		if changes, err := tree.Next(); len(changes) != want || err != nil {
			t.Errorf("young: %t; got %v, %v", young, changes, err)
		}
	}
}

func TestAYoungStampDoesNotVouchForTheCopy(t *testing.T) {
	path := t.TempDir() + "/file"
	var copies Files
	copies.Add(path, []byte("new"))
	for range 100 { // on a loaded machine the stamp may age before it is read
		stamp := overwrite(t, path)
		copies.list[0].proof = files.Stamp{}
		if changed, err := copies.Changed(); changed != "" || err != nil {
			t.Fatal(changed, err)
		}
		if stamp.Young(time.Now()) {
			if copies.list[0].proof == stamp {
				t.Error("a stamp that the next write need not move was kept as proof")
			}
			return
		}
	}
	t.Error("no stamp was young")
}
