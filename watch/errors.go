package watch

import (
	"errors"
	"fmt"

	"github.com/legate-ci/legate/watch/internal/protect"
)

// MaxEntries is the most files, folders and links that a watch takes on.
const MaxEntries = protect.MaxEntries

// ErrTooMany says that the protected paths hold more than [MaxEntries] entries.
var ErrTooMany = protect.ErrTooMany

// An UnreadableError names a protected path whose state could not be learned.
type UnreadableError struct {
	Path string
	Err  error
}

func (e *UnreadableError) Error() string { return (*protect.UnreadableError)(e).Error() }

func (e *UnreadableError) Unwrap() error { return e.Err }

// exported gives an error of the packages beneath this one the type that callers test for.
func exported(err error) error {
	if inner, ok := errors.AsType[*protect.UnreadableError](err); ok {
		return (*UnreadableError)(inner)
	}
	return err
}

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
