package shadow

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// To read a database that has a write-ahead log, SQLite opens the files -wal and
// -shm beside it for writing, and fills the second with its index. That is no write
// of the leg's, as long as the database and its log keep their bytes.

// A sidecar is one of those two files.
type sidecar struct {
	database string
	layer    *layer
	borrowed bool   // the layer took it from the host for this reader
	digest   []byte // of a log, as the reader found it
	spoiled  bool   // the leg has done more to it than a reader does
}

// isSQLiteReading reports whether a call is one that SQLite makes on a sidecar to read its database.
func (w *World) isSQLiteReading(r *request) bool {
	s := r.to
	database, isLog := strings.CutSuffix(s.Name, "-wal")
	if !isLog {
		database = strings.TrimSuffix(s.Name, "-shm")
	}
	if database == s.Name || s.layer == nil {
		return false
	}
	known := w.sidecars[s.Name]
	opens := r.Op == notify.Open && r.Flags&unix.O_TRUNC == 0
	// SQLite gives the files the owner and the mode of the database.
	adjusts := known != nil && (r.call.Name == "fchown" || r.call.Name == "fchmod")
	if !opens && !adjusts || !w.hasOpenToRead(r.call.PID, database) {
		if known != nil {
			known.spoiled = true
		}
		return false
	}
	if s.layer.touch(s.Name); known == nil {
		known = &sidecar{database: database, layer: s.layer, borrowed: s.Exists() && !s.layer.holds(s.Name)}
		if isLog {
			// The log's writer goes on, so only the layer's own copy can show what the leg did to it.
			if s.Exists() {
				_ = copyUp(s)
			}
			known.digest = s.layer.digestOf(s.Name)
		}
		put(&w.sidecars, s.Name, known)
	}
	return true
}

// digestOf returns the digest of a file in the layer, or nil if it is absent or empty.
func (l *layer) digestOf(name string) []byte {
	file := l.upper + l.relative(name)
	if s, _ := files.Lstat(file); s.Size > 0 {
		return (&entry{Stamp: s, file: file}).hash()
	}
	return nil
}

// hasOpenToRead reports whether a process has a SQLite database open, and not for writing.
func (w *World) hasOpenToRead(pid int, database string) bool {
	return slices.ContainsFunc(proc.OpenToRead(w.root, pid, database), func(link string) bool {
		fd, err := unix.Open(link, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return false
		}
		defer unix.Close(fd)
		const magic = "SQLite format 3\x00"
		var header [len(magic)]byte
		_, _ = unix.Read(fd, header[:])
		return string(header[:]) == magic
	})
}

// judgeSidecars spoils the sidecars of each database that was not only read, and takes those
// of the others out of the layer: a later leg must not pair an old log with a newer database.
func (w *World) judgeSidecars() {
	written := map[string]bool{}
	for name, s := range w.sidecars {
		changed := strings.HasSuffix(name, "-wal") && !bytes.Equal(s.digest, s.layer.digestOf(name))
		moved := w.moves[fence.Move{Path: name}] || w.moves[fence.Move{Path: name, Away: true}]
		if s.spoiled || changed || moved || s.layer.dirty[s.layer.relative(s.database)] {
			written[s.database] = true
		}
	}
	for name, s := range w.sidecars {
		if s.spoiled = written[s.database]; s.spoiled {
			w.try(name)
		} else if s.borrowed {
			w.forget(s.layer, name)
		}
	}
}

// forget takes a file out of a layer, so that the view shows the host's again.
func (w *World) forget(l *layer, name string) {
	// The leg may have put a link in place of the folder, which would lead to a real one.
	dir, err := files.OpenFolder(l.top, "."+l.relative(path.Dir(name)))
	if err != nil {
		return
	}
	defer unix.Close(dir)
	if unix.Unlinkat(dir, path.Base(name), 0) == nil {
		w.refresh(l)
	}
}

// dropSidecars takes what reading a database has left out of a leg's writes.
func (w *World) dropSidecars(writes []fence.Write) []fence.Write {
	for name, s := range w.sidecars {
		if !s.spoiled {
			writes = slices.DeleteFunc(writes, func(write fence.Write) bool {
				return write.Path == name || write.Change == fence.Touched && write.Dir && files.Within(name, write.Path)
			})
		}
	}
	return writes
}
