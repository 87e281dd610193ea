package stub

import (
	"errors"
	"os"
	"testing"
)

func TestARecordTooLargeToHoldIsAnError(t *testing.T) {
	root := t.TempDir()
	f := &Folder{Root: root, Dir: root + "/stubs", Common: []Rule{{Name: "mail"}}}
	defer f.Close()
	if err := f.Write(nil, nil); err != nil {
		t.Fatal(err)
	}
	for _, size := range []int64{maxCalls + 1, 10} {
		if err := os.Truncate(f.Dir+"/mail.calls", size); err != nil {
			t.Fatal(err)
		}
		record, err := f.Collect()
		if held := int64(len(record.Calls["mail"])); size > maxCalls && (!errors.Is(err, errTooManyCalls) || held != 0) || size <= maxCalls && (err != nil || held != size) {
			t.Errorf("of %d bytes, %d are held, with the error %v", size, held, err)
		}
	}
}

func TestARecordThatIsAnotherFileIsLeftAlone(t *testing.T) {
	for kind, link := range map[string]func(string, string) error{"hard": os.Link, "symbolic": os.Symlink} {
		root := t.TempDir()
		f := &Folder{Root: root, Dir: root + "/stubs", Common: []Rule{{Name: "mail"}}}
		t.Cleanup(f.Close)
		record, live := f.Dir+"/mail.calls", t.TempDir()+"/live"
		if err := errors.Join(f.Write(nil, nil), os.WriteFile(live, []byte("precious"), 0o600), os.Remove(record), link(live, record)); err != nil {
			t.Fatal(err)
		}
		got, err := f.Collect()
		if left, _ := os.ReadFile(live); err == nil || got.Calls != nil || string(left) != "precious" {
			t.Errorf("through a %s link, %q was read and %q is left, with the error %v", kind, got.Calls, left, err)
		}
	}
}
