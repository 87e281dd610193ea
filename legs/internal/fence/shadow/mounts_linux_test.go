package shadow

import (
	"slices"
	"testing"
)

func TestOnlyReachableMountsAreListed(t *testing.T) {
	table := parseMounts(`26 32 0:24 / /proc rw - proc proc rw
32 2 254:0 / / rw shared:1 - ext4 /dev/vda rw
33 32 0:29 / /srv/covered/deep rw - tmpfs t rw
34 32 0:30 / /srv/covered ro,noexec - xfs t rw
35 32 0:31 / /run rw - ramfs t rw
36 35 0:32 / /run/old rw - tmpfs t rw
37 35 0:33 / /run rw - tmpfs t rw
38 37 0:34 / /run/a\040b rw - tmpfs t rw
`)
	want := mountTable{
		{at: "/", fstype: "ext4", source: "/dev/vda"}, {at: "/proc", fstype: "proc", source: "proc"}, {at: "/srv/covered", fstype: "xfs", source: "t", readOnly: true, noExec: true},
		{at: "/run", fstype: "tmpfs", source: "t"}, {at: "/run/a b", fstype: "tmpfs", source: "t"},
	}
	if !slices.Equal(table, want) {
		t.Errorf("got %v", table)
	}
	if got := table.below("/"); !slices.Equal(got, []string{"/proc", "/srv/covered", "/run"}) {
		t.Errorf("below /: %v", got)
	}
	if got := table.holding("/run/a bc").at; got != "/run" {
		t.Errorf("holding: %s", got)
	}
}
