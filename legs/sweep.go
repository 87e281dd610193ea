package legs

import (
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/legs/internal/cgroup"
	"github.com/legate-ci/legate/legs/internal/warden"
	"github.com/legate-ci/legate/watch/files"
)

// Sweep removes this user's scratch folders in parent whose runs are dead, once
// their legs are too, and lists them. It also removes the cgroups that such runs left beneath this process's.
func Sweep(parent string) (removed []string, err error) {
	defer cgroup.Find().Sweep()
	entries, _ := os.ReadDir(parent) // where none can be listed, none was made
	for _, entry := range entries {
		id, named := strings.CutPrefix(entry.Name(), scratchPrefix)
		if raw, hexErr := hex.DecodeString(id); !named || hexErr != nil || len(raw) != scratchID && len(raw) != 2*scratchID {
			continue
		}
		info, statErr := entry.Info()
		if statErr != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		owned, lockErr := lock(dir, 0, files.Exclusive, false)
		if lockErr != nil {
			continue // its run is alive
		}
		if failed := warden.RemoveScratch(dir); failed != nil {
			err = errors.Join(err, failed)
		} else {
			removed = append(removed, dir)
		}
		_ = owned.Close()
	}
	return removed, err
}
