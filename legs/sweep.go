package legs

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/legate-ci/legate/legs/internal/cgroup"
	"github.com/legate-ci/legate/legs/internal/tree"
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
		if failed := sweep(dir); failed != nil {
			err = errors.Join(err, failed)
		} else {
			removed = append(removed, dir)
		}
		_ = owned.Close()
	}
	return removed, err
}

func sweep(dir string) error {
	const patience = 15 * time.Second // longer than a warden tries to kill
	for giveUp := time.Now().Add(patience); time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
		f, err := lock(dir+"/"+inUseName, 0, files.Exclusive, false)
		if err == nil {
			_ = f.Close()
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return tree.Remove(dir)
		}
	}
	return fmt.Errorf("%s is still in use by the legs of a killed run", dir)
}
