package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

const (
	// historyFolder lies beside recordsFolder and not in it, where an older
	// legate's recover would sweep it up as a folder that has no record.
	historyFolder = "history"
	// historyLength is how many deployments of each target are kept.
	historyLength = 10
)

// A history is the completed deployments of one target. Each is its record's
// folder, backups and all, under a number, so that the order needs no clock.
type history struct {
	dir     string
	numbers []int     // of every folder, highest first
	records []*record // of those that can be read, newest first
}

func historyDir(stateDir, target string) string {
	return filepath.Join(stateDir, historyFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(target))))
}

// loadHistory is for the holder of the turn. Only damage to the newest record
// is an error, since nothing depends on an older one until it is the newest.
func loadHistory(stateDir, target string) (*history, error) {
	h := &history{dir: historyDir(stateDir, target)}
	if err := ownFolder(filepath.Dir(h.dir)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(h.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the history of %s: %w", target, err)
	}
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil {
			h.numbers = append(h.numbers, n)
		}
	}
	slices.SortFunc(h.numbers, func(a, b int) int { return b - a })
	h.prune() // in case the last deployment was killed before it could
	for _, n := range h.numbers {
		switch r, err := loadRecord(h.folder(n)); {
		case err == nil:
			h.records = append(h.records, r)
		case len(h.records) == 0 && !errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("read the last deployment to %s: %w", target, err)
		}
	}
	return h, nil
}

func (h *history) folder(n int) string { return filepath.Join(h.dir, strconv.Itoa(n)) }

// newest returns nil if the history is empty.
func (h *history) newest() *record {
	if len(h.records) == 0 {
		return nil
	}
	return h.records[0]
}

// repeats reports whether r would add nothing. A pipeline that deploys on every
// push would otherwise crowd out each version that is worth going back to.
func (h *history) repeats(r *record) bool {
	i := slices.IndexFunc(h.records, func(old *record) bool { return old.Subject == r.Subject })
	if len(r.Files) > 0 || i < 0 || h.records[i].Fingerprint != r.Fingerprint {
		return false
	}
	held := h.newest().holdings()
	return !slices.ContainsFunc(r.Holds, func(f holding) bool { return !held[f.Name].same(f.State) })
}

// add completes a deployment: one rename closes its record and enters it here.
func (h *history) add(r *record) error {
	next := 1
	if len(h.numbers) > 0 {
		next = h.numbers[0] + 1
	}
	if err := makeFolders(h.dir, 0o700); err != nil {
		return err
	}
	if err := moveFolder(r.dir, h.folder(next)); err != nil {
		return err
	}
	h.numbers = slices.Insert(h.numbers, 0, next)
	h.prune()
	return nil
}

// prune removes the oldest deployments. What it cannot, it tries again next time.
func (h *history) prune() {
	keep := min(len(h.numbers), historyLength)
	for _, n := range h.numbers[keep:] {
		_ = (&record{dir: h.folder(n)}).discard()
	}
	h.numbers = h.numbers[:keep]
}

// moveFolder is the rename that completes a deployment or a rollback. Once it
// has happened there is no failure to report: if a power cut takes it back, the
// record is open again, and is recovered like any other.
func moveFolder(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	_ = files.SyncDir(os.Open(filepath.Dir(to)))
	_ = files.SyncDir(os.Open(filepath.Dir(from)))
	return nil
}

// A Version is one deployment in a target's history.
type Version struct {
	Time        time.Time
	Subject     string
	Fingerprint string
}

func (r *record) asVersion() Version { return Version{r.Started, string(r.Subject), r.Fingerprint} }

// A Status is a target's history, and how the target stands to it.
type Status struct {
	Target     string    // absolute, with links resolved
	Versions   []Version // newest first
	Drifted    []string  // absolute: the files that are not as the newest left them
	Unfinished bool      // an open record concerns the target
}

// Inspect returns the status of targetDir. It waits for a deployment that is
// under way, whose half-done work would look like drift.
func Inspect(ctx context.Context, stateDir, targetDir string) (*Status, error) {
	dir, _, err := resolveFolder(targetDir)
	if err != nil {
		return nil, err
	}
	status := &Status{Target: dir}
	if _, err := os.Lstat(filepath.Join(stateDir, recordsFolder)); errors.Is(err, fs.ErrNotExist) {
		return status, nil
	}
	d := new(deployment)
	defer d.close()
	err = d.begin(ctx, stateDir, dir)
	if status.Unfinished = errors.As(err, new(*PendingError)); err != nil && !status.Unfinished {
		return nil, err
	}
	for _, r := range d.history.records {
		status.Versions = append(status.Versions, r.asVersion())
	}
	if len(status.Versions) == 0 {
		return status, nil
	}
	if err := d.target.open(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, f := range d.history.newest().Holds {
		if !f.Earlier && !d.target.look(string(f.Name)).same(f.State) {
			status.Drifted = append(status.Drifted, d.target.abs(f.Name))
		}
	}
	return status, nil
}
