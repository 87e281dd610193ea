package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// A Kind says why a file could not be captured. Reports carry these values.
type Kind string

// The kinds of failure.
const (
	KindMissing    Kind = "missing"
	KindUnreadable Kind = "unreadable"
	KindNotRegular Kind = "not_regular"
	KindTooLarge   Kind = "too_large"
	KindChanged    Kind = "changed"
	KindEscapes    Kind = "escapes"
)

// A Failure is one file that could not be captured.
type Failure struct {
	Path   string // absolute, under the name that the request gave it
	Kind   Kind
	Detail string // what is wrong, worded to follow the path
}

// Message says where, what, and what to do next.
func (f Failure) Message() string {
	return fmt.Sprintf("%s %s; %s", f.Path, f.Detail, f.Kind.hint())
}

func (k Kind) hint() string {
	switch k {
	case KindMissing:
		return "create it, or correct the path where it is named"
	case KindUnreadable:
		return "make it readable for this user, or leave it out of subject"
	case KindChanged:
		return "run again once nothing is writing to it"
	case KindEscapes:
		return "move it under subject.root, or widen subject.root"
	default:
		return "narrow the paths under subject to leave it out"
	}
}

// An Error lists every file that could not be captured, sorted by path.
type Error struct {
	Failures []Failure
}

func newError(byPath map[string]Failure) *Error {
	e := &Error{}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		e.Failures = append(e.Failures, byPath[path])
	}
	return e
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Failures))
	for i, f := range e.Failures {
		lines[i] = fmt.Sprintf("%s: %s", f.Kind, f.Message())
	}
	return strings.Join(lines, "\n")
}

// lookupFailure describes an error met while finding a file.
func lookupFailure(path string, err error) Failure {
	if files.IsAbsent(err) {
		if _, linkErr := files.Lstat(path); linkErr == nil {
			return Failure{path, KindMissing, "is a link to nothing"}
		}
		return Failure{path, KindMissing, "does not exist"}
	}
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return Failure{path, KindUnreadable, "cannot be read: " + err.Error()}
}
