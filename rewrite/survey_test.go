package rewrite_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/rewrite"
)

func (s *scene) survey() *rewrite.Findings {
	s.Helper()
	data, err := os.ReadFile(s.subject.Root + "/" + s.subject.Main)
	s.must(err)
	found, err := rewrite.Survey(s.Context(), rewrite.File{Name: s.subject.Root + "/" + s.subject.Main, Data: data}, execute)
	s.must(err)
	return found
}

func TestSurveyPython(t *testing.T) {
	t.Parallel()
	s := newScene(t, "a.py", map[string]string{"lib/__init__.py": "", "lib/util.py": "", "unused.py": "", "a.py": `import argparse, os
from pathlib import Path
from lib import util
HOME = Path(os.environ.get("APP_HOME", Path.home()))
SNAPSHOT_PATH = HOME / "data" / "snapshot.json"
CONF = os.path.join(os.path.dirname(os.path.abspath(__file__)), "a$.conf")
LOG = f"{os.getenv('LOGS') or '/var/log'}/a.log"
CACHE_DIR = util.cache()
URL, RETRIES = "https://example.org/a", 3
def save(path):
    temporary = path.with_suffix(".tmp")
    os.replace(temporary, path)
parser = argparse.ArgumentParser()
parser.add_argument("-n", "--dry-run")
args = parser.parse_args()
target = args.out or SNAPSHOT_PATH
save(target)
open(LOG, "a"), open(CONF)
`})
	want := &rewrite.Findings{
		Language: "python", Interpreter: "python3", Env: []string{"APP_HOME", "LOGS"}, Options: []string{"--dry-run", "-n"},
		Helpers: []string{s.subject.Root + "/lib/__init__.py", s.subject.Root + "/lib/util.py"},
		Constants: []rewrite.Candidate{
			{Name: "HOME", Line: 4, Value: "${APP_HOME:-~}"},
			{Name: "SNAPSHOT_PATH", Line: 5, Value: "${APP_HOME:-~}/data/snapshot.json", DerivedFrom: "HOME", Written: true},
			{Name: "CONF", Line: 6, Value: s.subject.Root + "/a$$.conf"},
			{Name: "LOG", Line: 7, Value: "${LOGS:-/var/log}/a.log", Written: true},
			{Name: "CACHE_DIR", Line: 8},
		},
	}
	if diff := cmp.Diff(want, s.survey()); diff != "" {
		t.Error(diff)
	}
}

func TestSurveyShell(t *testing.T) {
	t.Parallel()
	s := newScene(t, "a.sh", map[string]string{"lib.sh": "", "a.sh": `#!/bin/sh
HERE=$(cd "$(dirname "$0")" && pwd)
. "$HERE/lib.sh"
: "${DATA:=$HOME/data}"
readonly STATE="$DATA/state"
TMP=$STATE.tmp
WORK_DIR=$(mktemp -d)
COUNT=3
while getopts nv: option; do :; done
[ "$1" = --check ] || { date -u >"$TMP"; cp -p "$TMP" "$STATE"; }
`})
	want := &rewrite.Findings{
		Language: "shell", Interpreter: "/bin/sh", Env: []string{"DATA", "HOME"}, Options: []string{"--check", "-n", "-v"},
		Helpers: []string{s.subject.Root + "/lib.sh"},
		Constants: []rewrite.Candidate{
			{Name: "HERE", Line: 2, Value: s.subject.Root},
			{Name: "DATA", Line: 4, Value: "${DATA:-~/data}"},
			{Name: "STATE", Line: 5, Value: "${DATA:-~/data}/state", DerivedFrom: "DATA", Written: true},
			{Name: "TMP", Line: 6, Value: "${DATA:-~/data}/state.tmp", DerivedFrom: "STATE", Written: true},
			{Name: "WORK_DIR", Line: 7},
		},
	}
	if diff := cmp.Diff(want, s.survey()); diff != "" {
		t.Error(diff)
	}
}

// TestUpdateShells takes Debian's script from a survey to a run of its copy, on a scratch tree.
func TestUpdateShells(t *testing.T) {
	t.Parallel()
	script, err := exec.LookPath("update-shells")
	if err != nil {
		script = "/usr/sbin/update-shells"
	}
	need(t, script)
	text, err := os.ReadFile(script)
	if err != nil || !strings.Contains(string(text), "DPKG_ROOT") {
		t.Fatalf("%s cannot be pointed at a scratch tree: %v", script, err)
	}
	s := single(t, "update-shells", string(text))
	s.write("live/usr/share/debianutils/shells", "/bin/sh\n")
	s.write("live/etc/shells", "# old\n")
	found := s.survey()
	s.constants = nil
	for _, c := range found.Constants {
		if rest, ok := strings.CutPrefix(c.Value, "${DPKG_ROOT:-}"); ok && c.Written && c.DerivedFrom == "" {
			s.constants = append(s.constants, rewrite.Constant{Name: c.Name, Live: s.live + rest, Seed: rewrite.SeedLive})
		}
	}
	if len(s.constants) != 2 || !slices.Contains(found.Options, "--no-act") || !slices.Equal(found.Env, []string{"DPKG_ROOT"}) {
		t.Fatalf("got %+v", found)
	}
	s.build("box").runCopy("DPKG_ROOT=" + s.live)
	s.expectFile(s.live+"/etc/shells", "# old\n")
	s.expectFile(s.live+"/var/lib/shells.state", "absent")
	if got, err := os.ReadFile(s.sandbox.Destinations()["TARGET_ETC_FILE"]); !strings.HasPrefix(string(got), "# old\n/bin/sh\n") {
		t.Errorf("the destination holds %q, %v", got, err)
	}
}
