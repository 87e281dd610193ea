package legs

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/legs/internal/warden"
	"github.com/legate-ci/legate/watch"
)

// A Scratch is one run's private folder, which holds a room for each [Runner].
// If the run is killed its wardens remove it, and if they are too, [Sweep] does.
type Scratch struct {
	dir  string
	keep bool
	// The run locks the folder, and its wardens share a lock on a file in it.
	owned, inUse *os.File
	// A warden for Shadow that no runner has taken yet.
	early atomic.Pointer[func() (*warden.Warden, error)]
}

const (
	scratchPrefix = "legate-"
	keptPrefix    = "legate-kept-"
	scratchID     = 8 // random bytes
	inUseName     = "in-use"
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
	return &Scratch{dir: filepath.Join(watch.Resolve(parent), prefix+hex.EncodeToString(id)), keep: keep}, err
}

// Dir is the folder's path.
func (s *Scratch) Dir() string { return s.dir }

// Room is the path of one runner's folder.
func (s *Scratch) Room(name string) string { return s.dir + "/" + name }

// Expect says that a runner with this fence is likely to be opened. It starts the
// process for it, which then gets ready while other work goes on. It writes nothing.
func (s *Scratch) Expect(fence Fence) {
	spawn := sync.OnceValues(func() (*warden.Warden, error) { return warden.Spawn(true) })
	if fence == Shadow && s.early.CompareAndSwap(nil, &spawn) {
		_, _ = spawn() // whoever takes it gets the error
	}
}

func (s *Scratch) warden(fence Fence) (*warden.Warden, error) {
	if fence == Shadow {
		if early := s.early.Swap(nil); early != nil {
			return (*early)()
		}
	}
	return warden.Spawn(fence == Shadow)
}

// Create makes the folder.
func (s *Scratch) Create() (err error) {
	// A sweep can take the folder between its making and its locking.
	for range 3 {
		if err = os.Mkdir(s.dir, 0o700); err != nil {
			return err
		}
		if s.owned, err = lock(s.dir, 0, syscall.LOCK_EX); err == nil {
			if s.inUse, err = lock(s.dir+"/"+inUseName, os.O_CREATE, syscall.LOCK_SH); err != nil {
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
	if early := s.early.Swap(nil); early != nil {
		if unused, err := (*early)(); err == nil {
			unused.Close()
		}
	}
	if s.inUse == nil {
		return nil
	}
	defer s.owned.Close()
	_ = s.inUse.Close()
	if s.inUse = nil; s.keep {
		return os.Remove(s.dir + "/" + inUseName)
	}
	return tree.Remove(s.dir)
}

func lock(path string, create, how int) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|create, 0o600)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(f.Fd()), how)
	}
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return f, nil
}

// Sweep removes this user's scratch folders in parent whose runs are dead, once
// their legs are too, and lists them.
func Sweep(parent string) (removed []string, err error) {
	entries, _ := os.ReadDir(parent) // where none can be listed, none was made
	for _, entry := range entries {
		id, named := strings.CutPrefix(entry.Name(), scratchPrefix)
		if raw, hexErr := hex.DecodeString(id); !named || hexErr != nil || len(raw) != scratchID {
			continue
		}
		info, statErr := entry.Info()
		if statErr != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		owned, lockErr := lock(dir, 0, syscall.LOCK_EX|syscall.LOCK_NB)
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
		f, err := lock(dir+"/"+inUseName, 0, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			_ = f.Close()
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return tree.Remove(dir)
		}
	}
	return fmt.Errorf("%s is still in use by the legs of a killed run", dir)
}
