package legs

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/legs/internal/warden"
	"github.com/legate-ci/legate/watch/files"
)

// A Scratch is one run's private folder, which holds a folder for each [Runner].
// If the run is killed its wardens remove it, and if they are too, [Sweep] does.
type Scratch struct {
	dir  string
	keep bool
	// The run locks the folder, and its wardens share a lock on a file in it.
	owned, inUse *os.File
	// early holds, by fence, a function that returns a warden which no runner has taken yet.
	early *sync.Map

	secret    string    // is in no name that other users can list
	rooms     *sync.Map // the number of each, for its shortcuts
	roomCount atomic.Int64
}

const (
	scratchPrefix = "legate-"
	keptPrefix    = "legate-kept-"
	scratchID     = 4 // random bytes; released versions took twice as many
)

// NewScratch picks a name in the folder parent, and creates nothing, so that
// legs can be routed first. A scratch that is kept is never removed.
func NewScratch(parent string, keep bool) (*Scratch, error) {
	parent, err := filepath.Abs(parent)
	id, prefix := make([]byte, scratchID), scratchPrefix
	_, _ = rand.Read(id) // it cannot fail
	if keep {
		prefix = keptPrefix
	}
	dir := filepath.Join(files.Resolve(parent), prefix+hex.EncodeToString(id))
	return &Scratch{dir: dir, keep: keep, secret: rand.Text(), early: new(sync.Map), rooms: new(sync.Map)}, err
}

// Dir is the folder's path.
func (s *Scratch) Dir() string { return s.dir }

// Room is the path of one runner's folder.
func (s *Scratch) Room(name string) string { return s.dir + "/" + name }

// Expect says that a runner with this fence is likely to be opened. It starts the
// process for it, which then gets ready while other work goes on. It writes nothing.
func (s *Scratch) Expect(fence Fence) {
	if !fence.Traits().HasLayer {
		return // the others are ready at once
	}
	spawn := sync.OnceValues(func() (*warden.Warden, error) { return warden.Spawn(fence.impl()) })
	if _, expected := s.early.LoadOrStore(fence, spawn); !expected {
		_, _ = spawn() // whoever takes it gets the error
	}
}

// warden takes the warden that was started early for a fence, or starts one.
func (s *Scratch) warden(fence Fence) (*warden.Warden, error) {
	if spawn, ok := s.early.LoadAndDelete(fence); ok {
		return spawn.(func() (*warden.Warden, error))()
	}
	return warden.Spawn(fence.impl())
}

// Create makes the folder.
func (s *Scratch) Create() (err error) {
	// A sweep can take the folder between its making and its locking.
	for range 3 {
		if err = os.Mkdir(s.dir, 0o700); err != nil {
			return err
		}
		if s.owned, err = lock(s.dir, 0, files.Exclusive, true); err == nil {
			if s.inUse, err = lock(s.dir+"/"+warden.InUse, os.O_CREATE, files.Shared, true); err != nil {
				_ = s.owned.Close()
			}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return errors.Join(err, tree.Remove(s.dir))
	}
	return nil
}

// Remove deletes the folder, unless it is kept or was never created.
func (s *Scratch) Remove() error {
	for fence := range s.early.Range {
		if unused, err := s.warden(fence.(Fence)); err == nil {
			unused.Close()
		}
	}
	if s.inUse == nil {
		return nil
	}
	defer s.owned.Close()
	_ = s.inUse.Close()
	if s.inUse = nil; s.keep {
		return os.Remove(s.dir + "/" + warden.InUse)
	}
	return tree.Remove(s.dir)
}

// lock opens a path and locks it. Unless it may wait, another's lock is the error EWOULDBLOCK.
func lock(path string, create int, kind files.LockKind, wait bool) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|create, 0o600)
	if err != nil {
		return nil, err
	}
	locked, err := files.TryLock(f, kind)
	if err == nil && !locked {
		if err = syscall.EWOULDBLOCK; wait {
			err = files.Lock(context.Background(), f, kind)
		}
	}
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return f, nil
}
