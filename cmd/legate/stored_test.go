package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/legate-ci/legate/reports"
)

// A report that is written out as it was read has lost no field.
func TestStoredReportsOpenWhole(t *testing.T) {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/script/stored/reports.files")
	dir := t.TempDir()
	if err == nil {
		err = txtar.Write(archive, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"whole", "shard1", "shard2", "failed"} {
		path := filepath.Join(dir, name, "report.yaml")
		stored, _ := os.ReadFile(path) // Read says why, if it cannot be read
		report, err := reports.Read(path)
		var again strings.Builder
		if err == nil {
			err = report.YAML(&again)
		}
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(stored), again.String()); diff != "" {
			t.Errorf("%s (-stored +read):\n%s", name, diff)
		}
	}
}
