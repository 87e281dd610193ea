package draft

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/legate-ci/legate/gate/internal/draft/job"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/rewrite"
)

func TestTextStaysText(t *testing.T) {
	pieces := []string{
		"$", "${HOME}", "$$", "~/", "~", "'", `"`, `\`, "#", " ", ": ", ":", "\n", "\r", "\t", "\u2028", "\u0085", "\x1b", "é",
		"*", "[", "]", "{", "}", ",", "&", "!", "|", ">", "-", "?", "%", "@", "`", "=", "null", "1.10", "legs:", "a",
	}
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (text string) {
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	dir := t.TempDir()
	for range 1000 {
		args, live := []string{word(), word()}, dir+"/x"+strings.NewReplacer("\n", "", "\r", "", "/", "").Replace(word())+"x"
		d := New(&Script{Path: dir + "/job", Root: dir}, dir+"/legate.yaml", job.Job{Dir: dir}, args)
		if err := os.WriteFile(live, nil, 0o600); err != nil { // or an odd name is taken for a slip
			t.Fatal(err)
		}
		d.Rewrite = []Entry{{Name: "STATE", Path: live}}
		d.Note("%s\nfence: none", word())
		if err := os.WriteFile(dir+"/legate.yaml", d.Text(), 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := manifest.Load(dir+"/legate.yaml", os.LookupEnv)
		if err != nil {
			t.Fatalf("%v\n%s", err, d.Text())
		}
		got := m.Legs[0].Expand(m.Vars("job", "/box", nil)).Argv[1:]
		if !slices.Equal(got, args) || m.Rewrite[0].Live != live || m.Fence != "auto" {
			t.Fatalf("%q and %q came back as %q and %q, from\n%s", args, live, got, m.Rewrite[0].Live, d.Text())
		}
	}
}

func TestDryRunFlagsNeedEvidence(t *testing.T) {
	for _, c := range []struct {
		flag, source string
		want         bool
	}{
		{"--dry-run", `parser.add_argument("--dry-run")`, true},
		{"--dry-run", `subprocess.run(["rsync", "--dry-run", a, b])`, false},
		{"--no-act", "  --no-act) NOACT=1 ;;", true},
		{"--check", "p.add_argument('--check',\n    help='show what would change')", true},
		{"--check", "p.add_argument('--check', help='verify, then repair')\np.add_argument('--x', help='dry run')", false},
		{"-n", "  n) DRY=1 ;;", true},
		{"-n", "  -n) count=$2 ;;\n  -d) DRY=1 ;;\nif [ -n \"$DRY\" ]; then", false},
		{"-n", "usage: job [-n]\n  -n  do not write anything", true},
		{"-n", "usage: job\n  -n  how many\n  -d  dry run", false},
	} {
		d := &Draft{Script: &Script{Language: "shell", source: c.source, options: []string{c.flag}}}
		if got := d.DryRunFlags(); !slices.Equal(got, []Flag{{c.flag, c.want}}) {
			t.Errorf("%q: got %v, want documented to be %v", c.source, got, c.want)
		}
	}
}

func TestSharedFoldersAreNeverChosen(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	s := &Script{Path: "/srv/app/bin/job", Root: "/srv/app/bin", Language: "shell"}
	for name, value := range map[string]string{"A": "~", "B": "/var/lib", "C": "/srv/app", "D": "/dev/null", "E": "${TMPDIR:-/tmp}/x", "STATE": "/var/lib/job/state"} {
		s.constants = append(s.constants, &constant{Candidate: rewrite.Candidate{Name: name, Value: value, Written: true}})
	}
	d := New(s, "/srv/gate/legate.yaml", job.Job{Dir: "/srv/gate"}, nil)
	if d.Choose(); !slices.Equal(d.Protected(), []string{"/var/lib/job/state"}) {
		t.Errorf("got %q", d.Protected())
	}
}
