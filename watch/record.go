package watch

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

	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
)

const (
	recordVersion = 1
	headFile      = "record.json"
	baselineFile  = "baseline.jsonl"
	backupFolder  = "backup"
)

// A record is all that a restore needs, on disk.
type record struct {
	*journal.Record
	head head
}

// head says who made a record, and which places it is about.
type head struct {
	Version int         `json:"version"`
	PID     int         `json:"pid"`
	Started time.Time   `json:"started"`
	Restore Restore     `json:"restore"`
	Entries int         `json:"entries"`
	Paths   []savedPath `json:"paths"`
	Zones   []savedZone `json:"zones"`
}

type savedPath struct {
	Path       text   `json:"path"`
	Glob       bool   `json:"glob,omitzero"`
	Except     []text `json:"except,omitzero"`
	Busy       bool   `json:"busy,omitzero"`
	StampsOnly bool   `json:"stamps_only,omitzero"`
}

type savedZone struct {
	Rule   int    `json:"path_index"`
	Real   text   `json:"real"`
	Link   text   `json:"link,omitzero"`
	Passes []text `json:"passes"`
}

type savedEntry struct {
	Path   text         `json:"path"`
	Mode   uint32       `json:"mode"`
	UID    uint32       `json:"uid"`
	GID    uint32       `json:"gid"`
	Dev    uint64       `json:"dev"`
	Ino    uint64       `json:"ino"`
	Links  uint32       `json:"links"`
	Size   int64        `json:"size"`
	Mtime  int64        `json:"mtime_ns"`
	Ctime  int64        `json:"ctime_ns"`
	SHA256 string       `json:"sha256,omitzero"`
	Target text         `json:"target,omitzero"`
	Xattrs *fsys.Xattrs `json:"xattrs,omitzero"`
	Idle   bool         `json:"idle,omitzero"`
}

// text is a string that survives JSON whatever its bytes, by Go's escapes.
type text string

func (t text) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(nil, string(t))
	return quoted[1 : len(quoted)-1], nil
}

func (t *text) UnmarshalText(escaped []byte) error {
	s, err := strconv.Unquote(`"` + string(escaped) + `"`)
	*t = text(s)
	return err
}

func convert[To, From ~string](from []From) (to []To) {
	for _, s := range from {
		to = append(to, To(s))
	}
	return to
}

func newHead(set *Set, mode Restore) head {
	h := head{Version: recordVersion, PID: os.Getpid(), Started: time.Now().UTC(), Restore: mode}
	for _, r := range set.rules {
		h.Paths = append(h.Paths, savedPath{text(r.Path.Path), r.Glob, convert[text](r.Except), r.Busy, r.StampsOnly})
	}
	return h
}

// writeHead replaces the head in one step, since other runs read it.
func (r *record) writeHead(p *plan) error {
	r.head.Zones = nil
	for _, z := range p.zones {
		saved := savedZone{Rule: z.index, Real: text(z.trail.path), Link: text(z.rel)}
		for _, s := range z.trail.visited {
			saved.Passes = append(saved.Passes, text(s.path))
		}
		r.head.Zones = append(r.head.Zones, saved)
	}
	data, err := json.MarshalIndent(r.head, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.File(headFile+".new"), append(data, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(r.File(headFile+".new"), r.File(headFile))
}

// readHead loads the head, and returns the set and the plan that it describes.
func (r *record) readHead() (*Set, *plan, error) {
	data, err := os.ReadFile(r.File(headFile))
	if err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(data, &r.head); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", headFile, err)
	}
	if r.head.Version != recordVersion {
		return nil, nil, fmt.Errorf("it has version %d, and this legate reads version %d", r.head.Version, recordVersion)
	}
	var paths []Path
	for _, p := range r.head.Paths {
		paths = append(paths, Path{string(p.Path), p.Glob, convert[string](p.Except), p.Busy, p.StampsOnly})
	}
	set, err := NewSet(paths)
	if err != nil {
		return nil, nil, err
	}
	if r.head.Restore != RestoreMetadata && r.head.Restore != RestoreAll || len(r.head.Zones) < len(paths) {
		return nil, nil, fmt.Errorf("%s is not whole", headFile)
	}
	var zones []*zone
	for _, saved := range r.head.Zones {
		if saved.Rule < 0 || saved.Rule >= len(paths) || !isReal(saved.Real) || slices.ContainsFunc(saved.Passes, func(t text) bool { return !isReal(t) }) {
			return nil, nil, fmt.Errorf("%s: bad location %q", headFile, saved.Real)
		}
		z := &zone{rule: set.rules[saved.Rule], rel: string(saved.Link), linked: saved.Link != ""}
		z.trail.path = string(saved.Real)
		for _, path := range saved.Passes {
			z.trail.visited = append(z.trail.visited, step{path: string(path)})
		}
		zones = append(zones, z)
	}
	return set, newPlan(zones), nil
}

func isReal(path text) bool {
	return filepath.IsAbs(string(path)) && filepath.Clean(string(path)) == string(path)
}

// save puts a baseline and its backup on disk. No work may have been armed yet.
func (r *record) save(ctx context.Context, p *plan, base snapshot) error {
	if r.head.Restore == RestoreAll {
		if err := backUp(ctx, r.File(backupFolder), base); err != nil {
			return err
		}
	}
	r.head.Entries = len(base)
	if err := errors.Join(r.writeBaseline(base), r.writeHead(p)); err != nil {
		return stateError(r.StateDir(), err)
	}
	return stateError(r.StateDir(), r.Sync(baselineFile, headFile))
}

func (r *record) writeBaseline(base snapshot) error {
	f, err := os.OpenFile(r.File(baselineFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	lines := json.NewEncoder(out)
	for _, e := range base {
		saved := savedEntry{
			Path: text(e.path()), Mode: e.Mode, UID: e.UID, GID: e.GID, Dev: e.Dev, Ino: e.Ino, Links: e.Links,
			Size: e.Size, Mtime: e.Mtime, Ctime: e.Ctime, Target: text(e.target), Idle: e.idle,
		}
		if e.hashed {
			saved.SHA256 = hex.EncodeToString(e.sum[:])
		}
		if e.hasXattrs {
			saved.Xattrs = &e.xattrs
		}
		if err = lines.Encode(saved); err != nil {
			break
		}
	}
	return errors.Join(err, out.Flush(), f.Close())
}

// readBaseline insists on every line: a path missing from the baseline would
// look newly created, and be removed.
func (r *record) readBaseline(p *plan) (snapshot, error) {
	f, err := os.Open(r.File(baselineFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	base := snapshot{}
	for lines := json.NewDecoder(f); lines.More(); {
		var s savedEntry
		if err := lines.Decode(&s); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", baselineFile, len(base)+1, err)
		}
		sum, err := hex.DecodeString(s.SHA256)
		if err != nil || !isReal(s.Path) || s.Mode == 0 {
			return nil, fmt.Errorf("%s, line %d: not a stamp", baselineFile, len(base)+1)
		}
		e := &entry{claim: p.claim(string(s.Path)), target: string(s.Target), idle: s.Idle, unproven: true, Stat: fsys.Stat{
			ID: fsys.ID{Dev: s.Dev, Ino: s.Ino}, Size: s.Size, Mtime: s.Mtime, Ctime: s.Ctime, Mode: s.Mode, UID: s.UID, GID: s.GID, Links: s.Links,
		}}
		e.dir, e.name = fsys.Split(string(s.Path))
		e.hashed = copy(e.sum[:], sum) > 0
		if s.Xattrs != nil {
			e.xattrs, e.hasXattrs = *s.Xattrs, true
		}
		if e.rule == nil || len(base) > 0 && byPlace(base[len(base)-1], e) >= 0 {
			return nil, fmt.Errorf("%s, line %d: %q does not belong here", baselineFile, len(base)+1, s.Path)
		}
		base = append(base, e)
	}
	if len(base) != r.head.Entries {
		return nil, fmt.Errorf("%s has %d lines of %d", baselineFile, len(base), r.head.Entries)
	}
	return base, nil
}
