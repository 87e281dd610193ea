// Package landlock denies a thread, and all that it starts, every write outside
// a list of paths. See [Restrict].
//
// The kernel does not say when it denies one, and it has no hold on a file's
// mode, owner, times or extended attributes.
package landlock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Probe restricts a throwaway thread, and tries a write in the scratch folder dir.
func Probe(dir string) error {
	result := make(chan error)
	var try func()
	try = func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		if onMainThread() {
			// The main thread is never ended, so it must not be restricted.
			// Holding it forces the next goroutine onto another.
			defer runtime.UnlockOSThread()
			done := make(chan struct{})
			go func() { try(); close(done) }()
			<-done
			return
		}
		result <- Restrict(nil, dir)
	}
	go try()
	return <-result
}

// Restrict confines the calling thread, which must be locked, to writing under
// the allowed paths. It proves that by trying a write in the scratch folder
// outside, unless that is allowed too.
func Restrict(allowed []string, outside string) error {
	if err := restrict(allowed); err != nil {
		return err
	}
	if slices.ContainsFunc(allowed, func(dir string) bool { return strings.HasPrefix(outside+"/", dir+"/") }) {
		return nil
	}
	probe := filepath.Join(outside, "landlock-probe")
	err := os.WriteFile(probe, nil, 0o600)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("a trial write proved nothing: %w", err)
	}
	return fmt.Errorf("a trial write to %s was not denied", probe)
}
