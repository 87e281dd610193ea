package journal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

const (
	ownerFile  = "owner.lock"  // held by the run's own process
	sharedFile = "shared.lock" // held by it and by its supervisor
	armedFile  = "armed.json"  // empty until work starts

	// armedSize is one sector, which a disk writes whole or not at all.
	armedSize = 512
)

// A Record is one run's folder, which holds all that a restore needs.
type Record struct {
	Dir  string
	Head Head
	// State, if the run lets its work write some paths, is the part of the record
	// that puts those back. It has a head, a baseline and a backup of its own, in a
	// folder inside this one, and shares the rest.
	State *Record

	whole *Record // of which this is the State

	owner, shared, armed *os.File
	label                string
	durable              bool
}

// A Life is how much of a run is left.
type Life int

// The stages of a run's life.
const (
	Dead  Life = iota
	Dying      // its own process is gone, but not yet its supervisor
	Alive
)

// File returns the path of a file in the record.
func (r *Record) File(name string) string { return filepath.Join(r.Dir, name) }

// Life looks at the locks of a record that this process does not own.
func (r *Record) Life() (Life, error) {
	if held, err := files.IsLocked(r.File(ownerFile)); held || err != nil {
		return Alive, err
	}
	if held, err := files.IsLocked(r.File(sharedFile)); held || err != nil {
		return Dying, err
	}
	return Dead, nil
}

// Own takes a new or dead record. The journal must be open.
func (r *Record) Own() (err error) {
	open := func(name string, lock bool) (f *os.File) {
		if err == nil {
			f, err = os.OpenFile(r.File(name), os.O_RDWR|os.O_CREATE, 0o600)
		}
		if err == nil && lock {
			// A run that waits for this one may be looking at the lock just now.
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			err = files.Lock(ctx, f, files.Exclusive)
		}
		return f
	}
	r.owner, r.shared, r.armed = open(ownerFile, true), open(sharedFile, true), open(armedFile, false)
	if err != nil {
		r.Release()
	}
	return err
}

// Shared returns the lock that a supervisor may inherit.
func (r *Record) Shared() *os.File { return r.shared }

// Release gives the record up, leaving whatever is on disk.
func (r *Record) Release() {
	r.armed.Close()
	files.Unlock(r.shared)
	files.Unlock(r.owner)
}

// Armed is the last piece of work that a run started.
type Armed struct {
	Label    string    `json:"label"`
	Deadline time.Time `json:"deadline"`
}

// Arm notes that work runs until the deadline. Only the first call waits for
// the disk. If power fails later, an earlier piece of work's deadline may be
// what is left, and that makes recovery ask where it need not have.
func (r *Record) Arm(label string, deadline time.Time) error {
	r.label = label[:min(len(label), 72)] // fits even if every byte needs escaping
	if err := r.writeArmed(deadline); err != nil || r.durable {
		return err
	}
	err := r.armed.Sync()
	r.durable = err == nil
	return err
}

// Disarm notes that the work has ended: later changes are not its doing.
func (r *Record) Disarm() {
	_ = r.writeArmed(time.Now()) // on failure its deadline stands, which is still true
}

func (r *Record) writeArmed(deadline time.Time) error {
	text, err := json.Marshal(Armed{r.label, deadline.UTC()})
	if err != nil {
		return err
	}
	sector := bytes.Repeat([]byte{' '}, armedSize)
	copy(sector, text)
	sector[armedSize-1] = '\n'
	_, err = r.armed.WriteAt(sector, 0)
	return err
}

// Armed returns the last work, and false if there surely was none. A note that
// cannot be read counts as work whose deadline is long past.
func (r *Record) Armed() (Armed, bool) {
	text, err := os.ReadFile(r.File(armedFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return Armed{}, false
	}
	var armed Armed
	if json.Unmarshal(text, &armed) != nil {
		return Armed{}, true
	}
	return armed, true
}

// Sync makes the named files durable, and the record's folder.
func (r *Record) Sync(names ...string) error {
	paths := map[string]bool{r.Dir: true, filepath.Dir(r.Dir): true}
	for _, name := range names {
		paths[r.File(name)] = true
	}
	return fsys.Sync(paths)
}

// Remove deletes the record. It counts as closed from the first step on, so a
// kill half way leaves only litter.
func (r *Record) Remove() error {
	if err := os.Remove(r.File(armedFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(r.Dir)
}

// SetAside closes the record but keeps its files, under stateDir/kept.
func (r *Record) SetAside() error {
	kept := filepath.Join(r.StateDir(), "kept", filepath.Base(r.Dir))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	if err := os.Rename(r.Dir, kept); err != nil {
		return err
	}
	if r.Dir = kept; r.State != nil {
		r.State.Dir = r.File(stateFolder)
	}
	return nil
}

// StateDir returns the state folder in which the record lies.
func (r *Record) StateDir() string { return filepath.Dir(filepath.Dir(cmp.Or(r.whole, r).Dir)) }

// ID returns the run's name in the state folder.
func (r *Record) ID() string { return filepath.Base(cmp.Or(r.whole, r).Dir) }

// AddState gives a new record its State. It must come before [Record.WriteHead].
func (r *Record) AddState(set *protect.Set, p *protect.Plan) error {
	r.Head.Version = stateVersion
	r.State = &Record{Dir: r.File(stateFolder), Head: NewHead(set, stamps.ReachAll), whole: r}
	if err := os.Mkdir(r.State.Dir, 0o700); err != nil {
		return err
	}
	return r.State.WriteHead(p)
}

// IsState reports whether r is the State of another record.
func (r *Record) IsState() bool { return r.whole != nil }
