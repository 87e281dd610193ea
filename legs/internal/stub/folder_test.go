package stub

import (
	"errors"
	"os"
	"testing"
)

func TestARecordTooLargeToHoldIsAnError(t *testing.T) {
	f := &Folder{Dir: t.TempDir() + "/stubs", Common: []Rule{{Name: "mail"}}}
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
