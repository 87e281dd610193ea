package seccomp

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// sqliteReads reports whether a call is one that SQLite makes on the -wal and -shm files
// of a database that it only reads. Denied, it goes on with both open to read.
func (e *enforcer) sqliteReads(call *notify.Call, c notify.FileCall) bool {
	database, ok := strings.CutSuffix(c.Path.Name, "-wal")
	if !ok {
		database, ok = strings.CutSuffix(c.Path.Name, "-shm")
	}
	opens := c.Op == notify.Open && c.Flags&(unix.O_ACCMODE|unix.O_TRUNC|unix.O_APPEND|unix.O_NOFOLLOW) == unix.O_RDWR|unix.O_NOFOLLOW
	byDescriptor := call.Name == "fchown" || call.Name == "fchmod"
	if !ok || !opens && !byDescriptor || !e.covers(c.Path.Name) && !e.covers(database) && e.standing(c, c.Path) != denied {
		return false
	}
	if call.AsCaller(func() { ok = len(proc.OpenToRead("", call.PID, database)) > 0 }); ok && !c.Path.Exists() {
		e.log.Difference(fence.Difference{Path: c.Path.Name, Message: "SQLite could not create it, and so cannot read the database beside it: open that with immutable=1, or seed a copy"})
	}
	return ok
}
