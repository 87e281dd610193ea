package deploy

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// The layout of the state folder. Later releases must be able to read it:
//
//	deploys/
//	  lock              flock: whose turn it is
//	  TIME-RANDOM/      a deployment or a rollback that is not finished
//	    lock            flock: held while its process lives
//	    record.json     a [record]; one that is damaged is reported and left alone
//	    backup-N        the former bytes of its Files[N]
//	    undone/         moved here from the history: the rename that completes a rollback
//	  kept/             every version that was displaced; never emptied
//	history/DIGEST/N/   moved here from deploys: the rename that completes a deployment
//
// DIGEST is the SHA-256 of the target's path, with its links resolved.
const (
	recordsFolder = "deploys"
	keptFolder    = "kept"
	lockFile      = "lock"
	recordFile    = "record.json"
)

// The versions of a record. An older legate can recover a deployment, but not a
// rollback, and leaves a record of a later version alone.
const (
	recordVersion   = 1
	rollbackVersion = 2
)

// A record is all that a deployment is about to do. It is on disk before the
// target is touched, and its move to the history completes the deployment. It
// tracks no progress: the files themselves show how far the deployment got.
type record struct {
	Version int       `json:"version"`
	Started time.Time `json:"started"`
	Target  rawPath   `json:"target"`
	Parents []rawPath `json:"parents,omitempty"` // the target and folders above it, if they were created
	Folders []rawPath `json:"folders,omitempty"` // created below the target; outermost first, like Parents
	Files   []entry   `json:"files,omitempty"`   // in the order of installation

	Subject     rawPath   `json:"subject,omitempty"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	Holds       []holding `json:"holds,omitempty"`
	Rollback    bool      `json:"rollback,omitempty"` // Files reverses the newest deployment's

	dir  string
	kept string   // the folder for displaced files, once there is one
	lock *os.File // held for as long as the owner lives
}

type entry struct {
	Name   rawPath `json:"name"`
	Before state   `json:"before"`
	After  state   `json:"after"`
}

// A holding is a file as a deployment left it, whether or not it had to write it.
type holding struct {
	Name    rawPath `json:"name"`
	State   state   `json:"state"`
	Earlier bool    `json:"earlier,omitempty"` // left by an earlier deployment, and no part of this one
}

// The types of thing that can be found at a name.
const (
	typeAbsent = "absent"
	typeFile   = "file"
	typeLink   = "link"
	typeOther  = "other" // never recorded, and never replaced
)

// A state is what is at one name in the target.
type state struct {
	Type    string  `json:"type"`
	Mode    uint32  `json:"mode,omitempty"` // as chmod takes it
	SHA256  string  `json:"sha256,omitempty"`
	Link    rawPath `json:"link,omitempty"`
	Owner   *owner  `json:"owner,omitempty"`
	MtimeNS *int64  `json:"mtime_ns,omitempty"`

	problem error // why it is typeOther
}

type owner struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

func (s state) same(o state) bool {
	return s.Type == o.Type && s.Mode == o.Mode && s.SHA256 == o.SHA256 && s.Link == o.Link
}

// A rawPath is percent-encoded in JSON, which cannot hold bytes that are not UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(p)}).EscapedPath()), nil
}

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := url.PathUnescape(string(text))
	*p = rawPath(path)
	return err
}

// newRecord returns a record that is not on disk yet.
func newRecord(stateDir, target string) *record {
	r := &record{Version: recordVersion, Started: time.Now().UTC(), Target: rawPath(target)}
	r.dir = filepath.Join(stateDir, recordsFolder, r.Started.Format("20060102T150405.000000Z-")+rand.Text()[:8])
	return r
}

func loadRecord(dir string) (*record, error) {
	text, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err != nil {
		return nil, err
	}
	r := &record{dir: dir}
	err = json.Unmarshal(text, r)
	if r.Version > rollbackVersion {
		return nil, fmt.Errorf("the record has version %d; use the newer legate that wrote it", r.Version)
	}
	if err == nil && !r.wellFormed() {
		err = errors.New("a field is missing or wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("the record is damaged (%w); check the target by hand, then remove %s", err, dir)
	}
	return r, nil
}

func (r *record) wellFormed() bool {
	known := func(s state) bool { return s.Type == typeAbsent || s.Type == typeFile || s.Type == typeLink }
	for _, e := range r.Files {
		if !known(e.Before) || !known(e.After) || e.After.Type != typeFile && !r.Rollback || !filepath.IsLocal(string(e.Name)) {
			return false
		}
	}
	return r.Version >= recordVersion && r.Rollback == (r.Version == rollbackVersion) && filepath.IsAbs(string(r.Target))
}

// create makes and locks the record's folder.
func (r *record) create(ctx context.Context) (err error) {
	if err = makeFolders(r.dir, 0o700); err == nil {
		r.lock, err = openLocked(ctx, filepath.Join(r.dir, lockFile))
	}
	return err
}

func (r *record) release() { r.lock.Close() }

func (r *record) save() error {
	return files.WriteDurably(filepath.Join(r.dir, recordFile), 0o600, func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(r)
	})
}

// discard removes the record, durably, and only then the backups that it names.
func (r *record) discard() error {
	if err := os.Remove(filepath.Join(r.dir, recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := files.SyncDir(os.Open(r.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.RemoveAll(r.dir) // Recover sweeps up a folder that has no record
	return nil
}

func (r *record) id() string { return filepath.Base(r.dir) }

// backup is where the former bytes of file i are kept.
func (r *record) backup(i int) string { return filepath.Join(r.dir, "backup-"+strconv.Itoa(i)) }

func (r *record) source(i int) source {
	return func() (io.ReadCloser, error) { return os.Open(r.backup(i)) }
}

// temporary is the name in the target under which file i is written before a rename.
func (r *record) temporary(i int) string {
	return filepath.Join(filepath.Dir(string(r.Files[i].Name)), fmt.Sprintf(".legate-%s-%d", r.id(), i))
}
