package protect

import (
	"errors"
	"fmt"
)

// MaxEntries is the most files, folders and links that a watch takes on.
const MaxEntries = 2_000_000

// ErrTooMany says that the protected paths hold more than [MaxEntries] entries.
var ErrTooMany = errors.New("more than 2 million protected entries")

// TooMany says which rule took the set over its limit.
func TooMany(r *Rule) error {
	return fmt.Errorf("%s: %w; protect less of it, or leave parts out with except", r.Path, ErrTooMany)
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

// LargeTree is the number of entries beyond which a tree is too costly to look at often.
const LargeTree = 2048
