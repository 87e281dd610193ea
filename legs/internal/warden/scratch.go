package warden

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/watch/files"
)

// InUse names the file in a scratch folder on which the run and its wardens share a
// lock. A warden keeps its share until its legs and services are dead.
const InUse = "in-use"

// RemoveScratch removes the scratch folder of a run that has died, once none of its wardens needs it.
func RemoveScratch(dir string) error {
	const patience = 15 * time.Second // longer than a warden tries to kill
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if inUse, err := os.OpenFile(dir+"/"+InUse, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0); err == nil {
		err = files.Lock(ctx, inUse, files.Exclusive)
		if _ = inUse.Close(); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("%s is still in use by the legs of a killed run", dir)
		}
	}
	return tree.Remove(dir)
}
