package main_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/reports"
)

// The differential tests run a job bare on a scratch tree, build the tree again,
// and run the job as a leg. Exit code, output and the resulting tree must agree,
// or the leg must have a difference. The leg's writes must be the bare run's too.

// An idiom is a job: a bash script that runs in the tree of testdata/idioms/site.sh.
type idiom struct {
	name, script string
	before       string // changes the tree first, outside any gate
	needs        []string
}

// idioms returns the jobs in testdata/idioms.
func idioms(t *testing.T) (jobs []idiom) {
	files, _ := filepath.Glob("testdata/idioms/*.txtar")
	before := map[string]string{}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			if name, ok := strings.CutSuffix(f.Name, ".before"); ok {
				before[name] = string(f.Data)
				continue
			}
			j := idiom{name: f.Name, script: string(f.Data), before: before[f.Name], needs: []string{"bash"}}
			if line := regexp.MustCompile(`^# needs: (.+)`).FindStringSubmatch(j.script); line != nil {
				j.needs = append(j.needs, strings.Fields(line[1])...)
			}
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// randomJobs returns seeded sequences of file calls. DIFFERENTIAL_SEEDS asks for more of them.
func randomJobs() (jobs []idiom) {
	seeds, err := strconv.Atoi(os.Getenv("DIFFERENTIAL_SEEDS"))
	if err != nil {
		seeds = 12
	}
	for seed := range seeds {
		jobs = append(jobs, idiom{name: fmt.Sprint("seed-", seed), script: fmt.Sprintln("file-calls", seed), needs: []string{"bash"}})
	}
	return jobs
}

// An ending is what came of a job.
type ending struct {
	output string // ends with the exit code
	tree   string // as list-tree prints it
	leg    reports.Leg
}

// Paths are relative to the site, so that a listing needs no editing.
const (
	runJob   = `bash -e ../job.sh >../out/output 2>&1; echo "exit $?" >>../out/output`
	listSite = `list-tree . ../share >../out/tree`
)

// jobEnv makes tools give the same bytes twice.
var jobEnv = []string{
	"LC_ALL=C", "GIT_AUTHOR_NAME=job", "GIT_COMMITTER_NAME=job", "GIT_AUTHOR_EMAIL=job@example.org", "GIT_COMMITTER_EMAIL=job@example.org",
	"GIT_AUTHOR_DATE=1600000000 +0000", "GIT_COMMITTER_DATE=1600000000 +0000", "GORACE=atexit_sleep_ms=0",
}

// twins is a scratch folder in which one job is run several times, each on a fresh tree at the same path.
type twins struct {
	*testing.T
	job    idiom
	dir    string
	env    []string
	before string // the listing of the fresh tree
}

func newTwins(t *testing.T, j idiom) *twins {
	need(t, j.needs...)
	root, env := privateFolders(t)
	tw := &twins{T: t, job: j, dir: root + "/work"}
	tw.env = slices.Concat(env, jobEnv, []string{"SHARE=" + tw.dir + "/share"})
	return tw
}

func (tw *twins) shell(dir, script string) {
	tw.Helper()
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir, cmd.Env = dir, tw.env
	if out, err := cmd.CombinedOutput(); err != nil {
		tw.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (tw *twins) write(name, text string) {
	if err := os.WriteFile(filepath.Join(tw.dir, name), []byte(text), 0o644); err != nil {
		tw.Fatal(err)
	}
}

func (tw *twins) read(name string) string {
	data, err := os.ReadFile(filepath.Join(tw.dir, name))
	if err != nil {
		tw.Fatal(err)
	}
	return string(data)
}

func (tw *twins) build() {
	tw.shell(filepath.Dir(tw.dir), `set -e
		mkdir -p work; chmod -R u+rwx work tmp; rm -r work tmp; mkdir tmp work work/site work/share work/out
		cd work/site; sh `+staged("cmd/legate/testdata/idioms/site.sh")+"\n"+tw.job.before+"\n"+listSite)
	tw.write("job.sh", tw.job.script)
	tw.before = tw.read("out/tree")
}

func (tw *twins) runBare() ending {
	tw.build()
	tw.shell(tw.dir+"/site", runJob+"\n"+listSite)
	return ending{output: tw.read("out/output"), tree: tw.read("out/tree")}
}

// runAsLeg gives the flags to `legate run`. A second leg lists the tree that the first left.
func (tw *twins) runAsLeg(flags ...string) ending {
	tw.build()
	var env []string
	for _, entry := range tw.env[len(tw.env)-len(jobEnv)-1:] {
		name, value, _ := strings.Cut(entry, "=")
		env = append(env, fmt.Sprintf("%s: %q", name, value))
	}
	tw.write("job.yaml", fmt.Sprintf(`subject: job.sh
protect: [live]
writable: [out, share]
env: {%s}
legs:
  - {name: job, dir: site, shell: %q}
  - {name: list, dir: site, shell: %q}
`, strings.Join(env, ", "), "set +e; "+runJob, listSite))
	tw.shell(tw.dir, "legate run -f job.yaml "+strings.Join(flags, " "))
	report, err := reports.Read(tw.dir + "/legate-report/report.yaml")
	if err != nil {
		tw.Fatal(err)
	}
	return ending{tw.read("out/output"), tw.read("out/tree"), report.Legs[0]}
}

// disagreement returns a diff of how two runs ended, which is empty if they agree.
func disagreement(bare, leg ending) []byte {
	found := bytes.Join([][]byte{
		diff.Diff("bare output", []byte(bare.output), "leg's output", []byte(leg.output)),
		diff.Diff("bare tree", []byte(bare.tree), "leg's tree", []byte(leg.tree)),
	}, nil)
	return regexp.MustCompile(`(?m)^( |@@|diff ).*\n`).ReplaceAll(found, nil)
}

// checkUnderShadow reports whether the leg needed a difference.
func checkUnderShadow(t *testing.T, j idiom) (differs bool) {
	tw := newTwins(t, j)
	bare, leg := tw.runBare(), tw.runAsLeg("--fence", "shadow")
	if !strings.HasSuffix(bare.output, "exit 0\n") {
		t.Fatalf("%s fails with no gate:\n%s", j.name, bare.output)
	}
	if tw.shell(tw.dir+"/site", "rm -rf ../share.old; mv ../share ../share.old; mkdir ../share; "+listSite); tw.read("out/tree") != tw.before {
		t.Errorf("the real tree changed:\n%s", diff.Diff("before", []byte(tw.before), "after", []byte(tw.read("out/tree"))))
	}
	if len(leg.leg.Differences) > 0 {
		t.Logf("%s: %v", j.name, leg.leg.Differences)
		return true
	}
	if found := disagreement(bare, leg); len(found) > 0 {
		t.Fatalf("%s ended otherwise as a leg, which has no difference:\n%s", j.name, found)
	}
	tw.checkWrites(bare, leg.leg.Writes)
	return false
}

// checkWrites wants what the bare run created, deleted or gave other bytes to be
// listed as such, and nothing else to be called created or deleted.
func (tw *twins) checkWrites(bare ending, writes []reports.Change) {
	listed := map[string]reports.ChangeKind{}
	for _, w := range writes {
		if name, ok := strings.CutPrefix(w.Path, tw.dir+"/site/"); ok {
			listed[name] = w.Change
		}
	}
	before, after := contentsIn(tw.before), contentsIn(bare.tree)
	want := map[string]reports.ChangeKind{}
	for name, old := range before {
		if fresh, ok := after[name]; !ok {
			want[name] = reports.ChangeDeleted
		} else if fresh != old {
			want[name] = reports.ChangeModified
		}
	}
	for name := range after {
		if _, ok := before[name]; !ok {
			want[name] = reports.ChangeCreated
		}
	}
	for name, kind := range listed {
		if want[name] == "" && kind != reports.ChangeMetadata && !unsteady.MatchString(name) {
			tw.Errorf("%s: %s is listed as %s, and the bare run left it alone", tw.job.name, name, kind)
		}
	}
	for name, kind := range want {
		if listed[name] != kind {
			tw.Errorf("%s: the bare run %s %s, and the leg's writes say %q", tw.job.name, kind, name, listed[name])
		}
	}
}

func TestDifferential(t *testing.T) {
	t.Parallel()
	for user, allowed := range map[string]int{"root": 0, "ordinary": 3} {
		for name, jobs := range map[string][]idiom{"idioms": idioms(t), "random": randomJobs()} {
			allowed := allowed
			if name == "random" { // now and then it moves a hard link where its other names cannot be found
				allowed = len(jobs) / 10
			}
			t.Run(name+"-"+user, func(t *testing.T) {
				t.Parallel()
				asUser(t, user, func(t *testing.T) {
					need(t, "shadow")
					var differing []string
					var temp unix.Statfs_t
					if unix.Statfs(os.TempDir(), &temp) == nil && temp.Type == unix.OVERLAYFS_SUPER_MAGIC {
						allowed = len(jobs) // as in a container: the layers are in memory, and share no file with the sandbox
					}
					only := regexp.MustCompile(os.Getenv("DIFFERENTIAL_ONLY"))
					for _, j := range jobs {
						if only.MatchString(j.name) {
							t.Run(j.name, func(t *testing.T) {
								if checkUnderShadow(t, j) {
									differing = append(differing, j.name)
								}
							})
						}
					}
					if t.Logf("%d of %d jobs needed a difference: %v", len(differing), len(jobs), differing); len(differing) > allowed {
						t.Errorf("at most %d may", allowed)
					}
				})
			})
		}
	}
}
