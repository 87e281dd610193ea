package journal

import (
	"bufio"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

const (
	recordVersion = 1
	stateVersion  = 2 // of a record with State, which a reader of version 1 would throw away
	stateFolder   = "state"
	headFile      = "record.json"
	baselineFile  = "baseline.jsonl"
	BackupFolder  = "backup"
)

// Head says who made a record, and which places it is about.
type Head struct {
	Version int          `json:"version"`
	PID     int          `json:"pid"`
	Started time.Time    `json:"started"`
	Restore stamps.Reach `json:"restore"`
	Entries int          `json:"entries"`
	Paths   []savedPath  `json:"paths"`
	Zones   []savedZone  `json:"zones"`
}

type savedPath struct {
	Path       Text   `json:"path"`
	Glob       bool   `json:"glob,omitzero"`
	Except     []Text `json:"except,omitzero"`
	Busy       bool   `json:"busy,omitzero"`
	StampsOnly bool   `json:"stamps_only,omitzero"`
}

type savedZone struct {
	Rule   int    `json:"path_index"`
	Real   Text   `json:"real"`
	Link   Text   `json:"link,omitzero"`
	Passes []Text `json:"passes"`
}

type savedEntry struct {
	Path   Text          `json:"path"`
	Mode   uint32        `json:"mode"`
	UID    uint32        `json:"uid"`
	GID    uint32        `json:"gid"`
	Dev    uint64        `json:"dev"`
	Ino    uint64        `json:"ino"`
	Links  uint32        `json:"links"`
	Size   int64         `json:"size"`
	Mtime  int64         `json:"mtime_ns"`
	Ctime  int64         `json:"ctime_ns"`
	SHA256 string        `json:"sha256,omitzero"`
	Target Text          `json:"target,omitzero"`
	Xattrs *files.Xattrs `json:"xattrs,omitzero"`
	Idle   bool          `json:"idle,omitzero"`
}

// Text is a string that survives JSON whatever its bytes, by Go's escapes.
type Text string

func (t Text) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(nil, string(t))
	return quoted[1 : len(quoted)-1], nil
}

func (t *Text) UnmarshalText(escaped []byte) error {
	s, err := strconv.Unquote(`"` + string(escaped) + `"`)
	*t = Text(s)
	return err
}

func convert[To, From ~string](from []From) (to []To) {
	for _, s := range from {
		to = append(to, To(s))
	}
	return to
}

// NewHead describes a run of this process that starts now.
func NewHead(set *protect.Set, mode stamps.Reach) Head {
	h := Head{Version: recordVersion, PID: os.Getpid(), Started: time.Now().UTC(), Restore: mode}
	for _, r := range set.Rules {
		h.Paths = append(h.Paths, savedPath{Text(r.Path), r.Glob, convert[Text](r.Except), r.Busy, r.StampsOnly})
	}
	return h
}

// WriteHead replaces the head in one step, since other runs read it.
func (r *Record) WriteHead(p *protect.Plan) error {
	r.Head.Zones = nil
	for _, z := range p.Zones {
		saved := savedZone{Rule: z.Index, Real: Text(z.Trail.Path), Link: Text(z.LinkPlace)}
		for _, s := range z.Trail.Visited {
			saved.Passes = append(saved.Passes, Text(s.Path))
		}
		r.Head.Zones = append(r.Head.Zones, saved)
	}
	data, err := json.MarshalIndent(r.Head, "", " ")
	if err != nil {
		return err
	}
	return files.Replace(r.File(headFile), func(f *os.File) error {
		_, err := f.Write(append(data, '\n'))
		return err
	})
}

// ReadHead loads the head, and returns the set and the plan that it describes.
func (r *Record) ReadHead() (*protect.Set, *protect.Plan, error) {
	data, err := os.ReadFile(r.File(headFile))
	if err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(data, &r.Head); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", headFile, err)
	}
	if r.Head.Version == stateVersion && r.whole == nil {
		r.State = &Record{Dir: r.File(stateFolder), whole: r}
	} else if r.Head.Version != recordVersion {
		return nil, nil, fmt.Errorf("it has version %d, and this legate reads versions %d and %d", r.Head.Version, recordVersion, stateVersion)
	}
	set := &protect.Set{}
	for _, p := range r.Head.Paths {
		err := set.Add(protect.Declared{Path: string(p.Path), Glob: p.Glob, Except: convert[string](p.Except), Busy: p.Busy, StampsOnly: p.StampsOnly})
		if err != nil {
			return nil, nil, err
		}
	}
	if r.Head.Restore != stamps.ReachMetadata && r.Head.Restore != stamps.ReachAll || len(r.Head.Zones) < len(set.Rules) {
		return nil, nil, fmt.Errorf("%s is not whole", headFile)
	}
	var zones []*protect.Zone
	for _, saved := range r.Head.Zones {
		if saved.Rule < 0 || saved.Rule >= len(set.Rules) || !isReal(saved.Real) || slices.ContainsFunc(saved.Passes, func(t Text) bool { return !isReal(t) }) {
			return nil, nil, fmt.Errorf("%s: bad location %q", headFile, saved.Real)
		}
		z := &protect.Zone{Rule: set.Rules[saved.Rule], LinkPlace: string(saved.Link), Linked: saved.Link != ""}
		z.Trail.Path = string(saved.Real)
		for _, path := range saved.Passes {
			z.Trail.Visited = append(z.Trail.Visited, files.Step{Path: string(path)})
		}
		zones = append(zones, z)
	}
	return set, protect.NewPlan(zones), nil
}

func isReal(path Text) bool {
	return filepath.IsAbs(string(path)) && filepath.Clean(string(path)) == string(path)
}

// Save puts a baseline and its backup on disk. No work may have been armed yet.
func (r *Record) Save(ctx context.Context, p *protect.Plan, base stamps.Snapshot) error {
	if r.Head.Restore == stamps.ReachAll {
		if err := backUp(ctx, r.File(BackupFolder), base); err != nil {
			return err
		}
	}
	r.Head.Entries = len(base)
	if err := errors.Join(r.writeBaseline(base), r.WriteHead(p)); err != nil {
		return StateError(r.StateDir(), err)
	}
	return StateError(r.StateDir(), r.Sync(baselineFile, headFile))
}

func (r *Record) writeBaseline(base stamps.Snapshot) error {
	f, err := os.OpenFile(r.File(baselineFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	lines := json.NewEncoder(out)
	for _, e := range base {
		saved := savedEntry{
			Path: Text(e.Path()), Mode: e.Mode, UID: e.UID, GID: e.GID, Dev: e.Dev, Ino: e.Ino, Links: e.Links,
			Size: e.Size, Mtime: e.Mtime, Ctime: e.Ctime, Target: Text(e.Target), Idle: e.LeadsNowhere,
		}
		if e.Hashed {
			saved.SHA256 = hex.EncodeToString(e.Sum[:])
		}
		if e.HasXattrs {
			saved.Xattrs = &e.Xattrs
		}
		if err = lines.Encode(saved); err != nil {
			break
		}
	}
	return errors.Join(err, out.Flush(), f.Close())
}

// ReadBaseline insists on every line: a path missing from the baseline would
// look newly created, and be removed.
func (r *Record) ReadBaseline(p *protect.Plan) (stamps.Snapshot, error) {
	f, err := os.Open(r.File(baselineFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	base := stamps.Snapshot{}
	for lines := json.NewDecoder(f); lines.More(); {
		var s savedEntry
		if err := lines.Decode(&s); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", baselineFile, len(base)+1, err)
		}
		sum, err := hex.DecodeString(s.SHA256)
		if err != nil || !isReal(s.Path) || s.Mode == 0 {
			return nil, fmt.Errorf("%s, line %d: not a stamp", baselineFile, len(base)+1)
		}
		e := &stamps.Entry{Policy: p.PolicyOf(string(s.Path)), Target: string(s.Target), LeadsNowhere: s.Idle, WasYoung: true, Stamp: files.Stamp{
			ID: files.ID{Dev: s.Dev, Ino: s.Ino}, Size: s.Size, Mtime: s.Mtime, Ctime: s.Ctime, Mode: s.Mode, UID: s.UID, GID: s.GID, Links: s.Links,
		}}
		e.Dir, e.Name = fsys.Split(string(s.Path))
		e.Hashed = copy(e.Sum[:], sum) > 0
		if s.Xattrs != nil {
			e.Xattrs, e.HasXattrs = *s.Xattrs, true
		}
		if e.Rule == nil || len(base) > 0 && stamps.Order(base[len(base)-1], e) >= 0 {
			return nil, fmt.Errorf("%s, line %d: %q does not belong here", baselineFile, len(base)+1, s.Path)
		}
		base = append(base, e)
	}
	if len(base) != r.Head.Entries {
		return nil, fmt.Errorf("%s has %d lines of %d", baselineFile, len(base), r.Head.Entries)
	}
	return base, nil
}
