package files

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// These come from https://sqlite.org/fileformat2.html and walformat.html.
const (
	sqliteMagic   = "SQLite format 3\x00"
	smallestPage  = 512
	walHeaderSize = 32
	walReaderLock = 124 // the byte of the -shm file that the first reader of the log locks
)

// databasePatience is how long a database is copied again and again while its writer spoils each copy.
const databasePatience = 10 * time.Second

func isDatabase(f *os.File, s Stamp) bool {
	return s.Size >= smallestPage && head(f, len(sqliteMagic)) == sqliteMagic
}

// head returns the first n bytes of a file, or as many as can be read.
func head(f *os.File, n int) string {
	start := make([]byte, n)
	n, _ = f.ReadAt(start, 0)
	return string(start[:n])
}

// database copies a SQLite database and its logs as a crash at one instant
// would have left them. SQLite then recovers the copy when it is first opened.
// The source is only ever read as a plain file: opening it as a database could
// itself write to it.
func (c *Copier) database(src *os.File, to string) error {
	giveUp := time.Now().Add(databasePatience)
	for try := 1; ; try++ {
		release := func() {}
		if try > 2 { // a busy writer starts its log anew faster than a large database is copied
			release = holdLog(src.Name())
		}
		consistent, err := c.databaseOnce(src, to)
		release()
		if consistent || err != nil {
			return err
		}
		if try > 3 && time.Now().After(giveUp) {
			c.lost(to, "a consistent state (the writer never paused)")
			return nil
		}
		if err := os.Remove(to); err != nil {
			return err
		}
	}
}

// databaseOnce copies the database, then its logs, and reports whether they fit together.
func (c *Copier) databaseOnce(src *os.File, to string) (consistent bool, err error) {
	began, header, digest := time.Now(), walHeader(src.Name()), sha256.New()
	before, err := Fstat(int(src.Fd()))
	if err == nil {
		err = c.file(src, to, digest)
	}
	for _, suffix := range []string{"-wal", "-journal", "-shm"} {
		if err == nil && (c.Live || c.Skip == nil || !c.Skip(src.Name()+suffix, to+suffix, before)) {
			err = c.log(src.Name()+suffix, to+suffix)
		}
	}
	if err != nil || walHeader(src.Name()) != header {
		return false, err
	}
	// A write-ahead log only grows until it gets a new header. So the log that was
	// copied last holds every page that was written to the database meanwhile.
	if len(header) == walHeaderSize {
		return true, nil
	}
	// Without one, the database itself must have stood still.
	if after, err := Fstat(int(src.Fd())); err != nil || after != before || !before.Young(began) {
		return after == before, err
	}
	again := sha256.New()
	_, err = io.CopyBuffer(again, io.NewSectionReader(src, 0, before.Size), c.buf)
	return bytes.Equal(again.Sum(nil), digest.Sum(nil)), err
}

// log makes to what a database's side file is now: a copy of it, or absent.
func (c *Copier) log(from, to string) error {
	c.logs[to] = true
	absent := func(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENAMETOOLONG) }
	if err := os.Remove(to); err != nil && !absent(err) {
		return err
	}
	src, err := open(from)
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer src.Close()
	if err := c.file(src, to, nil); err != nil {
		return err
	}
	return c.metadata(src, to)
}

// walHeader returns the header of a database's write-ahead log, or nothing if it has none.
func walHeader(database string) string {
	f, err := open(database + "-wal")
	if err != nil {
		return ""
	}
	defer f.Close()
	return head(f, walHeaderSize)
}

// holdLog takes the shared lock that any reader of a write-ahead log takes.
// Writers go on, but cannot start the log anew. Since every copy is checked,
// failing to get the lock costs only time.
func holdLog(database string) (release func()) {
	f, err := open(database + "-shm")
	if err != nil {
		return func() {}
	}
	_ = unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_RDLCK, Start: walReaderLock, Len: 1})
	return func() { f.Close() }
}
