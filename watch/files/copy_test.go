package files_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-pec", script) // -p: as the effective user
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestCopyIsFaithful(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, `mkdir -p a/sub; echo one >a/one; ln a/one a/sub/twin; ln -s ../one a/sub/link; echo x >a/sparse
		dd if=/dev/zero of=a/zeros bs=4096 count=64; dd if=a/one of=a/sparse bs=4096 seek=4096
		if [ $(id -u) = 0 ]; then chown -h 7:8 a/one a/sub a/sub/link; fi
		chmod 4750 a/one; chmod 2555 a/sub; find a -exec touch -h -t 202001010000 {} +`)
	defer sh(t, dir, "chmod -R u+w .")
	_ = unix.Setxattr(dir+"/a/sparse", "user.note", []byte("kept"), 0) // not every file system has them
	must(t, new(files.Copier).Copy(dir+"/a", dir+"/b"))

	describe := func(path string) string {
		var st unix.Stat_t
		must(t, unix.Lstat(path, &st))
		data, _ := os.ReadFile(path)
		link, _ := os.Readlink(path)
		attributes, _ := files.PathXattrs(path)
		return fmt.Sprint(st.Mode, st.Uid, st.Gid, st.Nlink, st.Blocks, st.Mtim, sha256.Sum256(data), link, attributes)
	}
	for _, name := range []string{"", "/one", "/sub", "/sub/twin", "/sub/link", "/sparse", "/zeros"} {
		if want, got := describe(dir+"/a"+name), describe(dir+"/b"+name); got != want {
			t.Errorf("%q: the copy is %s; want %s", name, got, want)
		}
	}
	sh(t, dir, "test b/one -ef b/sub/twin; test ! b/one -ef a/one")
}

// writer commits pairs of rows without a pause, and checkpoints often, until its input ends.
const writer = `
import select, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0)
db.executescript(f"pragma journal_mode={sys.argv[2]}; pragma synchronous=off; pragma wal_autocheckpoint=40; create table t(n, pad)")
n = 0
while not select.select([sys.stdin], [], [], float(sys.argv[3]))[0]:
    n += 1
    with db:
        db.executemany("insert into t values(?, randomblob(500))", [(n,), (-n,)])
    if n == 20:
        print(flush=True)
`

const reader = `python3 -c 'import sqlite3
db = sqlite3.connect("db")
print(*db.execute("pragma integrity_check").fetchone(), *db.execute("select sum(n), count(*) >= 40 from t").fetchone())'`

func TestDatabaseIsCopiedWhileItIsWritten(t *testing.T) {
	for journal, pause := range map[string]string{"wal": "0", "delete": "0.002"} {
		dir := t.TempDir()
		cmd := exec.CommandContext(t.Context(), "python3", "-c", writer, dir+"/db", journal, pause)
		cmd.Stderr = os.Stderr
		stop, err1 := cmd.StdinPipe()
		ready, err2 := cmd.StdoutPipe()
		must(t, err1, err2, cmd.Start())
		_, err := ready.Read(make([]byte, 1))
		must(t, err)
		var copies []string
		for range 4 {
			to := t.TempDir()
			copier := files.Copier{Live: true, Lost: func(_, what string) { t.Errorf("%s: the copy lacks %s", journal, what) }}
			must(t, copier.Copy(dir+"/db", to+"/db"))
			copies = append(copies, to)
		}
		must(t, stop.Close(), cmd.Wait()) // the writer was never turned away
		for _, to := range copies {
			if got := sh(t, to, reader); got != "ok 0 1\n" {
				t.Errorf("%s: the copy reads %q", journal, got)
			}
		}
	}
}

func TestCrashedDatabaseIsRecoveredOnlyInTheCopy(t *testing.T) {
	for journal, log := range map[string]string{"wal": "db-wal", "delete": "db-journal"} {
		dir, to := t.TempDir(), t.TempDir()
		// The small cache makes the transaction that is never committed reach the disk.
		sh(t, dir, `python3 -c 'import os, sqlite3
db = sqlite3.connect("db")
db.executescript("pragma journal_mode=`+journal+`; pragma cache_size=1; create table t(n, pad)")
db.executemany("insert into t values(0, randomblob(3000))", [()] * 40)
db.commit()
db.execute("update t set n = 2")
os._exit(0)'`)
		stamps := func() (all [2]files.Stamp) {
			all[0], _ = files.Lstat(dir + "/db")
			all[1], _ = files.Lstat(dir + "/" + log)
			return all
		}
		before := stamps()
		must(t, new(files.Copier).Copy(dir+"/db", to+"/db"))
		if got := sh(t, to, reader); got != "ok 0 1\n" || stamps() != before {
			t.Errorf("%s: the copy reads %q; the source went from %v to %v", journal, got, before, stamps())
		}
		if got := sh(t, dir, "rm "+log+"; "+reader+" || true"); got == "ok 0 1\n" {
			t.Errorf("%s: the database is whole without its log, so this shows nothing", journal)
		}
	}
}

func TestCopyOfAnothersFile(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to make a file of another user's")
	}
	dir := t.TempDir()
	sh(t, dir, "chmod 777 . ..; touch theirs shared; chmod 4644 theirs; chmod 666 shared")
	must(t, syscall.Setreuid(-1, 12345))
	defer func() { must(t, syscall.Setreuid(-1, 0)) }()
	for _, c := range []struct {
		name string
		live bool
		want uint32
	}{{"theirs", true, 0o444}, {"shared", true, 0o666}, {"theirs", false, 0o644}} {
		var lost []string
		copier, to := files.Copier{Live: c.live, Lost: func(_, what string) { lost = append(lost, what) }}, fmt.Sprint(dir, "/", c)
		must(t, copier.Copy(dir+"/"+c.name, to))
		if got, _ := files.Lstat(to); got.Perm() != c.want || len(lost) != 1 {
			t.Errorf("%+v: the copy has the mode %o, and lacks %q", c, got.Perm(), lost)
		}
	}
}
