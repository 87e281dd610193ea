package watch_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch"
)

// sparse makes disk/f: 16 MiB long, with a little data in every 64 KiB of its first half.
const sparse = `python3 -c "
with open('disk/f', 'wb') as f:
    for i in range(128):
        f.seek(i << 16)
        f.write(b'data')
    f.truncate(16 << 20)"
`

func (s *site) expectSparse(path string) {
	s.Helper()
	var st unix.Stat_t
	if s.must(unix.Stat(path, &st)); st.Blocks*512 > 1<<20 {
		s.Errorf("%s takes %d bytes", path, st.Blocks*512)
	}
}

func TestHolesAreKept(t *testing.T) {
	asBothUsers(t, func(t *testing.T) {
		for _, damage := range []string{"echo x >>disk/f", "echo x >disk/f", "cp disk/f disk/g; mv disk/g disk/f",
			"yes | dd of=disk/f bs=4096 count=64 seek=3 conv=notrunc"} {
			s := newSite(t, "mkdir disk\n"+sparse)
			before := s.read("disk/f")
			w := s.armed(watch.RestoreAll, "disk/f")
			backups, _ := filepath.Glob(s.state + "/runs/*/backup" + s.path("disk/f"))
			s.expectSparse(backups[0])
			s.sh(damage)
			s.expectSparse(s.restore(w).Outcomes[0].Displaced)
			if s.expectSparse(s.path("disk/f")); s.read("disk/f") != before {
				t.Errorf("%s: the bytes are not back", damage)
			}
		}
	})
}

func TestRestoreOfASparseFileFitsItsDisk(t *testing.T) {
	s := newSite(t, "mkdir disk")
	s.ownMounts()
	s.must(unix.Mount("scratch", s.path("disk"), "tmpfs", 0, "size=1m"))
	s.Cleanup(func() { s.unmount("disk") })
	s.sh(sparse)
	before := s.read("disk/f")
	w := s.armed(watch.RestoreAll, "disk/f")
	s.sh("! yes >disk/f") // which fills the disk
	if s.restore(w); s.read("disk/f") != before {
		t.Error("the bytes are not back")
	}
}

func TestOverwriteOnACoarseClockIsSeen(t *testing.T) {
	s := newSite(t, "mkdir disk; truncate -s 4M image")
	s.ownMounts()
	// With such small inodes, ext4 keeps whole seconds.
	if out, err := exec.Command("sh", "-c", `mkfs.ext4 -q -I 128 "$0" && mount -o loop "$0" "$1"`, s.path("image"), s.path("disk")).CombinedOutput(); err != nil {
		t.Skipf("needs a loop device and mkfs.ext4: %s", out)
	}
	s.Cleanup(func() { s.unmount("disk") })
	for _, spec := range []string{"disk/f", "disk/f stamps"} {
		for try := 0; try < 2; try++ { // a second may end in the middle of one try by chance
			s.must(os.WriteFile(s.path("disk/f"), []byte("old"), 0o600))
			w := s.armed(watch.RestoreNothing, spec)
			s.must(os.WriteFile(s.path("disk/f"), []byte("new"), 0o600))
			s.expect(w.Check, "modified disk/f")
		}
	}
}
