package shadow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// addSocketsAndStubs settles what a leg can talk to: stubs, and the host's sockets.
func (w *World) addSocketsAndStubs() error {
	for _, p := range slices.Concat(endpointsIn(w.plan.Writable), w.listeningSockets()) {
		if files.Within(p, w.plan.Home) {
			continue // the stubs' own
		}
		if err := bind("/dev/null", w.root+p, sealed); err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	for _, p := range w.plan.Sockets {
		if err := bind(p, w.root+p, sealed); err != nil {
			return err
		}
	}
	for _, stub := range w.plan.Stubs {
		if err := bind(stub.From, w.root+stub.At, sealed); err != nil {
			return err
		}
	}
	return nil
}

// endpointsIn lists the sockets and FIFOs in really writable folders. Whoever has
// the other end could write on a leg's behalf.
func endpointsIn(writable []string) (found []string) {
	for _, root := range writable {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 {
				found = append(found, path)
			}
			return nil
		})
	}
	return found
}

// listeningSockets lists the host's sockets in the read-only parts of the view,
// through which they would still answer.
func (w *World) listeningSockets() []string {
	if !slices.ContainsFunc(w.sealed, func(p string) bool { return !special(p) }) {
		return nil
	}
	table, _ := os.ReadFile("/proc/net/unix")
	var sockets []string
	for line := range strings.Lines(string(table)) {
		_, name, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !named {
			continue
		}
		if p, err := filepath.EvalSymlinks("/" + name); err == nil && w.layerAt(p) == nil && !slices.Contains(sockets, p) {
			sockets = append(sockets, p)
		}
	}
	return sockets
}
