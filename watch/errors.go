package watch

import (
	"context"
	"errors"
	"fmt"
)

// MaxEntries is the most files, folders and links that a watch takes on.
const MaxEntries = 2_000_000

// ErrTooMany says that the protected paths hold more than [MaxEntries] entries.
var ErrTooMany = errors.New("more than 2 million protected entries")

func tooMany(r *rule) error {
	return fmt.Errorf("%s: %w; protect less of it, or leave parts out with except", r.Path.Path, ErrTooMany)
}

// An UnreadableError names a protected path whose state could not be learned.
type UnreadableError struct {
	Path string
	Err  error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("cannot read protected path %q: %v; run as a user who can, or leave it out with except", e.Path, e.Err)
}

func (e *UnreadableError) Unwrap() error { return e.Err }

// An OverlapError says that the state folder and a protected path overlap.
type OverlapError struct{ StateDir, Protected string }

func (e *OverlapError) Error() string {
	return fmt.Sprintf("the state folder %s overlaps protected path %s; set XDG_STATE_HOME to another place", e.StateDir, e.Protected)
}

// A PendingError lists runs that ended with their restore still open, on paths
// that overlap the ones asked about.
type PendingError struct{ Runs []Run }

func (e *PendingError) Error() string {
	return fmt.Sprintf("an earlier run ended before it had checked or restored these paths (its record is %s); run `legate recover`", e.Runs[0].Record)
}

const stateHint = "make room or give access there, or set XDG_STATE_HOME to another place"

func stateError(dir string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("cannot use the state folder %s: %w; %s", dir, err, stateHint)
}
