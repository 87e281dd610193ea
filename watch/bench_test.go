package watch_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

// BenchmarkOneLeg is what one small protected file adds to a piece of work.
func BenchmarkOneLeg(b *testing.B) {
	for name, mode := range map[string]watch.Restore{"nothing": watch.RestoreNothing, "all": watch.RestoreAll} {
		b.Run(name, func(b *testing.B) {
			must := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			live := filepath.Join(b.TempDir(), "state")
			must(os.WriteFile(live, make([]byte, 4096), 0o644))
			set, err := watch.NewSet([]watch.Path{{Path: live}})
			must(err)
			w, err := watch.Start(b.Context(), set, watch.Options{StateDir: b.TempDir(), Restore: mode})
			must(err)
			defer w.Close()
			for b.Loop() {
				set.Covers(live + ".other")
				must(w.Arm("work", time.Time{}))
				_, err := w.Check()
				must(err)
			}
		})
	}
}
