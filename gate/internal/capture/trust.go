package capture

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/reports"
)

// An UntrustedError lists the files and folders through which any user of the
// host could change the subject or one of its includes.
type UntrustedError struct {
	Paths []string // absolute and sorted
}

// Chmod returns a shell command that closes all of Paths.
func (e *UntrustedError) Chmod() string {
	return "chmod o-w " + reports.ShellWords(e.Paths...)
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("anyone on this host may write %s, and so change the subject; "+
		"run `%s`, or pass --no-trust-check if nobody else uses the host",
		strings.Join(e.Paths, ", "), e.Chmod())
}

// checkTrust judges every step on the way to each file, so the folders above a
// link count as well as those above its target. It touches no file.
func checkTrust(picks []pick) error {
	open := map[string]bool{}
	for _, p := range picks {
		if p.data {
			continue
		}
		for step := p.at; step != nil; step = step.previous {
			if step.anyoneMayWrite() {
				open[step.path] = true
			}
		}
	}
	if len(open) == 0 {
		return nil
	}
	return &UntrustedError{Paths: slices.Sorted(maps.Keys(open))}
}

func (p *place) anyoneMayWrite() bool {
	// A link's own mode means nothing, and in a sticky folder nobody can replace
	// another user's entry.
	if p.IsLink() || p.IsDir() && p.Mode&unix.S_ISVTX != 0 {
		return false
	}
	return p.Mode&unix.S_IWOTH != 0
}
