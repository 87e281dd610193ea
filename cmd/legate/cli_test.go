package main_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/legate-ci/legate/reports"
)

const deskManifest = `subject: job.sh
fence: none
protect: [live]
legs:
  - {name: "first, of two", run: sh $SUBJECT, isolated: true, expect: {stdout: {contains: hello}}}
  - {name: second, run: sh $SUBJECT, isolated: true}
`

// A desk is a folder with a small gate in it, at which commands are typed.
type desk struct {
	*testing.T
	dir string
	env []string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	t.Parallel()
	root, env := privateFolders(t)
	d := &desk{T: t, dir: filepath.Join(root, "work"), env: env}
	d.write("job.sh", "#!/bin/sh\necho hello\n")
	d.write("live/state", "live data\n")
	d.write("legate.yaml", deskManifest)
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) write(name, text string) {
	d.Helper()
	path := filepath.Join(d.dir, name)
	d.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func (d *desk) read(name string) string {
	d.Helper()
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	d.must(err)
	return string(data)
}

func (d *desk) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.Context(), program, args...)
	cmd.Dir, cmd.Env = d.dir, slices.Clone(d.env)
	return cmd
}

// exits runs a command, which must exit with code, and returns the streams that it was not given.
func (d *desk) exits(code int, cmd *exec.Cmd) (stdout, stderr string) {
	d.Helper()
	var out, errOut bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &errOut
	}
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		d.Fatalf("%q: %v, want exit %d\nstdout:\n%s\nstderr:\n%s", cmd.Args, err, code, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func (d *desk) legate(code int, args ...string) (stdout, stderr string) {
	d.Helper()
	return d.exits(code, d.command(legateBinary(d), args...))
}

func (d *desk) has(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (d *desk) hasNo(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			d.Errorf("%q in:\n%s", part, text)
		}
	}
}

func (d *desk) silent(stream string) {
	d.Helper()
	if stream != "" {
		d.Errorf("want nothing on this stream, got:\n%s", stream)
	}
}

func (d *desk) reported(dir string, want reports.Verdict) {
	d.Helper()
	r, err := reports.Read(filepath.Join(d.dir, dir))
	if d.must(err); r.Verdict != want {
		d.Errorf("the report in %s says %s, want %s", dir, r.Verdict, want)
	}
}

func TestHelpAndManualCoverEveryCommand(t *testing.T) {
	d := newDesk(t)
	overview, _ := d.legate(0, "--help")
	man, _ := d.legate(0, "man")
	doc, err := os.ReadFile("../../docs/commands.md")
	d.must(err)
	names := regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(overview, -1)
	if len(names) < 15 {
		t.Fatalf("too few commands in:\n%s", overview)
	}
	for _, name := range names {
		help, stderr := d.legate(0, name[1], "--help")
		d.silent(stderr)
		d.has(help, "Usage: legate "+name[1], "Examples:\n  # ")
		if same, _ := d.legate(0, "help", name[1]); same != help {
			t.Errorf("help %s differs from %[1]s --help", name[1])
		}
		d.has(man, `.SS "legate `+name[1])
		d.has(string(doc), "| `"+name[1])
		for _, flag := range regexp.MustCompile(`(?m)^  (?:-., |    )(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
			d.has(man, strings.ReplaceAll(flag[1], "-", `\-`))
			d.has(string(doc), flag[1])
		}
	}
	if _, err := os.Stat(filepath.Join(d.dir, "legate-report")); err == nil {
		t.Error("asking for help wrote a report")
	}
}

func TestManualIsValidRoff(t *testing.T) {
	need(t, "groff")
	d := newDesk(t)
	man, _ := d.legate(0, "man")
	d.write("legate.1", man)
	page, warnings := d.exits(0, d.command("groff", "-man", "-ww", "-Tascii", "-P-cbou", "legate.1"))
	d.silent(warnings)
	d.has(page, "EXIT STATUS", "legate run --only 'writes*' --keep")
}

func TestVersionAndSchema(t *testing.T) {
	d := newDesk(t)
	version, _ := d.legate(0, "version")
	if flag, _ := d.legate(0, "--version"); flag != version || len(strings.Fields(version)) != 2 {
		t.Errorf("version says %q, and --version %q", version, flag)
	}
	d.legate(0, "run")
	d.has(d.read("legate-report/report.yaml"), strings.Fields(version)[1])
	if schema, _ := d.legate(0, "schema"); !json.Valid([]byte(schema)) {
		t.Errorf("not JSON:\n%s", schema)
	}
}

func TestWrongCalls(t *testing.T) {
	d := newDesk(t)
	for words, want := range map[string]string{
		"":                               "name a command",
		"rnu":                            "did you mean `legate run`?",
		"-f legate.yaml run":             "the command comes before its flags",
		"help deplyo":                    "did you mean `legate deploy`?",
		"run --fenec none":               "did you mean --fence?",
		"run -fence none":                "did you mean --fence?",
		"run -shard 1/2":                 "did you mean --shard?",
		"run --bogus --help":             "no flag --bogus",
		"run --fence shadwo":             "did you mean shadow?",
		"run --fence":                    "--fence needs a value",
		"run legate.yaml":                "a manifest is named with -f",
		"run --repeat 0":                 "1 or more",
		"run --jobs -1":                  "1 or more",
		"run --jobs 99999999999":         "1 or more",
		"run --shard 0/2":                "I from 1 to N",
		"run --shard 3/2":                "I from 1 to N",
		"run --shard 1":                  "I from 1 to N",
		"run --keep=perhaps":             "it is a switch",
		"run -qv":                        "contradict",
		"run --approved=":                "empty FINGERPRINT",
		"run --subject=":                 "empty PATH",
		"run --only=":                    "empty GLOB",
		"run --tag=":                     "empty TAG",
		"run --fence=":                   "empty NAME",
		"run --report-dir=":              "empty DIR",
		"run --file=":                    "empty PATH",
		"run --\x1b[2J":                  `--\x1b[2J`,
		"deploy":                         "needs --to",
		"deploy --to=":                   "empty DIR",
		"deploy --to --keep":             "is followed by --keep",
		"deploy --to out --only second":  "deploy does not take --only",
		"deploy --to out --update":       "deploy does not take --update",
		"verify":                         "needs REPORT",
		"verify a b":                     `the argument "b"`,
		"verify a --fence auto":          "choose from shadow, seccomp, landlock, none",
		"reproduce":                      "needs REPORT",
		"merge":                          "needs REPORT",
		"init job.sh extra":              "go after --",
		"completion bsah":                "did you mean bash?",
		"recover --force --accept":       "give one of them",
		"fingerprint -f nowhere.yaml":    "nowhere.yaml",
		"plan --only no-such-leg":        "matches no leg",
		"verify a --file no-such-folder": "no-such-folder",
	} {
		stdout, stderr := d.legate(3, strings.Fields(words)...)
		d.silent(stdout)
		d.has(stderr, want)
	}
	if _, err := os.Stat(filepath.Join(d.dir, "out")); err == nil {
		t.Error("a wrong call deployed")
	}
}

func TestWrongCallLeavesNoStaleReport(t *testing.T) {
	d := newDesk(t)
	d.legate(0, "run", "--report-dir", "elsewhere")
	for _, words := range []string{
		"run --bogus --report-dir out",
		"run --repeat 0 --report-dir=out",
		"run --report-dir out -f missing.yaml",
		"deploy --report-dir out",
		"reproduce elsewhere --bogus --report-dir out",
		"reproduce missing --report-dir out",
		"merge missing --report-dir out",
		"merge elsewhere elsewhere --report-dir out",
	} {
		d.legate(0, "run", "--report-dir", "out")
		d.legate(3, strings.Fields(words)...)
		d.reported("out", reports.VerdictIncomplete)
	}
}

func TestWrongCallSparesItsInput(t *testing.T) {
	d := newDesk(t)
	d.legate(0, "run")
	for _, words := range []string{
		"run --failed --bogus",
		"reproduce --bogus legate-report",
		"reproduce legate-report/report.yaml --jobs 0",
		"reproduce legate-report/report.txt",
		"reproduce legate-report -f missing.yaml",
		"merge legate-report missing",
	} {
		d.legate(3, strings.Fields(words)...)
		d.reported("legate-report", reports.VerdictPass)
	}
}

func TestSelectionIsNotSplitAtCommas(t *testing.T) {
	d := newDesk(t)
	one, _ := d.legate(0, "run", "--only", "first, of two")
	d.hasNo(one, "second")
	both, _ := d.legate(0, "run", "--only", "first, of two", "--only", "sec*")
	d.has(both, "first, of two", "second", "SELECTED LEGS PASS\n")
}

func TestStreams(t *testing.T) {
	d := newDesk(t)
	stdout, stderr := d.legate(0, "run")
	d.has(stdout, "ALL GATES PASS\n")
	d.hasNo(stdout, "\x1b")
	d.silent(stderr)

	d.write("legate.yaml", deskManifest+"  - run: no-such-program\n")
	stdout, stderr = d.legate(3, "run")
	d.has(stdout, "GATE INCOMPLETE")
	d.has(stderr, "no-such-program")

	d.write("legate.yaml", deskManifest+"  - run: cat live/state\n")
	for _, words := range []string{"run", "plan", "deploy --to out", "verify legate-report", "verify missing"} {
		stdout, stderr = d.legate(2, strings.Fields(words)...)
		d.silent(stdout)
		if !strings.HasPrefix(words, "verify") {
			d.has(stderr, "names_protected", "cat live/state")
		}
	}
	d.must(os.Chmod(filepath.Join(d.dir, "job.sh"), 0o666))
	stdout, stderr = d.legate(2, "fingerprint")
	d.silent(stdout)
	d.has(stderr, "untrusted")
	stdout, _ = d.legate(0, "fingerprint", "--no-trust-check")
	d.has(stdout, "legate-fp:v1:")
}

func TestPlanShowsTextAsText(t *testing.T) {
	d := newDesk(t)
	d.write("job.sh", "#!/bin/sh\n# \x1b[2J ##[error]\nSTATE=\"$PWD/live/state\"\n")
	d.write("legate.yaml", "subject: job.sh\nrewrite: {STATE: live/state}\nlegs:\n"+
		`  - {name: "one ##[error]", run: [sh, $SUBJECT, --dry-run, "\e[2J"]}`+"\n")
	stdout, _ := d.legate(0, "plan")
	d.has(stdout, "original  one", "--dry-run", "\n-STATE=", "\n+STATE=", "warning:")
	d.hasNo(stdout, "\x1b", "##[", "shim.sh")
	stdout, _ = d.legate(0, "plan", "-v")
	d.has(stdout, "shim.sh")
	d.hasNo(stdout, "\x1b", "##[")
}

func TestClosedPipeChangesNothing(t *testing.T) {
	d := newDesk(t)
	// The leg dies of SIGPIPE only if legate did not hand it down ignored.
	d.write("legate.yaml", deskManifest+"  - {shell: 'sh -c \"kill -PIPE \\$\\$\" || echo died', expect: {stdout: {contains: died}}}\n")
	r, w, err := os.Pipe()
	d.must(errors.Join(err, r.Close()))
	defer w.Close()
	closed := func(code int, args ...string) {
		t.Helper()
		cmd := d.command(legateBinary(t), args...)
		cmd.Stdout, cmd.Stderr, cmd.Env = w, w, append(cmd.Env, "GITHUB_ACTIONS=true")
		d.exits(code, cmd)
	}
	closed(0, "run")
	d.reported("legate-report", reports.VerdictPass)
	closed(0, "verify", "legate-report")
	closed(3, "fingerprint") // its output is all that it is for
	d.write("job.sh", "#!/bin/sh\n")
	closed(1, "run")
	d.reported("legate-report", reports.VerdictFail)
}

func TestGitHub(t *testing.T) {
	d := newDesk(t)
	d.write("job.sh", "#!/bin/sh\necho '::error::forged'\n")
	d.write("summary.md", "an earlier step\n")
	d.env = append(d.env, "GITHUB_WORKSPACE="+d.dir, "GITHUB_STEP_SUMMARY=summary.md")
	_, stderr := d.legate(1, "run")
	d.silent(stderr)

	d.env = append(d.env, "GITHUB_ACTIONS=true")
	stdout, stderr := d.legate(1, "run")
	d.has(stderr, "::error file=legate.yaml,line=5")
	if regexp.MustCompile(`(?m)^\s*::error::forged`).MatchString(stdout + stderr) {
		t.Errorf("a leg issued a workflow command:\n%s%s", stdout, stderr)
	}
	if summary := d.read("summary.md"); !strings.HasPrefix(summary, "an earlier step\n") || strings.Count(summary, "an earlier") != 1 || !strings.Contains(summary, "second") {
		t.Errorf("the summary was not appended:\n%s", summary)
	}

	d.must(os.Symlink("live/state", filepath.Join(d.dir, "link")))
	d.env = append(d.env, "GITHUB_STEP_SUMMARY=link")
	_, stderr = d.legate(1, "run")
	if d.has(stderr, "the step summary was not written"); d.read("live/state") != "live data\n" {
		t.Error("the summary was written to a protected file")
	}
}

func TestMergeKeepsOutOfProtectedPaths(t *testing.T) {
	d := newDesk(t)
	d.write("legate.yaml", strings.Replace(deskManifest, "[live]", "[live, 'spool/*/held']", 1))
	d.legate(0, "run", "--shard", "1/2", "--report-dir", "one")
	d.legate(0, "run", "--shard", "2/2", "--report-dir", "two")
	for _, dir := range []string{"live/report", "spool/a/held"} {
		for _, second := range []string{"two", "one", "missing", "--bogus"} {
			stdout, stderr := d.legate(2, "merge", "one", second, "--report-dir", dir)
			d.silent(stdout)
			d.has(stderr, "overlap")
		}
		if _, err := os.Stat(filepath.Join(d.dir, dir)); err == nil {
			t.Errorf("merge made %s", dir)
		}
	}
	d.legate(0, "merge", "one", "two", "--report-dir", "one")
	d.legate(0, "verify", "one")
}

func TestReproduceExitsByTheComparison(t *testing.T) {
	d := newDesk(t)
	d.legate(2, "run", "--approved", "legate-fp:v1:"+strings.Repeat("0", 64), "--report-dir", "refused")
	stdout, stderr := d.legate(0, "reproduce", "refused", "--approved", "legate-fp:v1:"+strings.Repeat("0", 64))
	d.has(stdout, "\nREPRODUCED\n")
	d.has(stderr, "digest_mismatch", "the new report is legate-report/report.yaml")

	d.legate(0, "run")
	d.write("job.sh", "#!/bin/sh\n")
	stdout, _ = d.legate(1, "reproduce", "legate-report")
	d.has(stdout, "job.sh", "first, of two", "NOT REPRODUCED\n")
	d.reported("legate-report", reports.VerdictFail)

	_, stderr = d.legate(1, "reproduce", "refused", "--report-dir", "live")
	d.hasNo(stderr, "the new report")
}

func TestSignalsInterruptARun(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) { // under nohup, which legate would inherit and honour
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for name, code := range map[string]int{"INT": 130, "TERM": 143, "HUP": 143} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.write("job.sh", "#!/bin/sh\necho >started\nexec sleep 600\n")
			d.exits(0, d.command("mkfifo", "started"))
			d.write("legate.yaml", "subject: job.sh\nfence: none\nprotect: [other]\nlegs: [run: sh $SUBJECT]\n")
			sender := d.command("sh", "-c", `(read -r _ <started; kill -$1 $$; kill -$1 $$) >/dev/null 2>&1 & exec "$0" run`, legateBinary(t), name)
			_, stderr := d.exits(code, sender)
			d.has(stderr, "interrupted by SIG")
			d.reported("legate-report", reports.VerdictIncomplete)
		})
	}
}

func TestFishCompletion(t *testing.T) {
	need(t, "fish")
	d := newDesk(t)
	for typed, want := range completions {
		stdout, _ := d.exits(0, d.command("fish", "--no-config", "-c", `legate completion fish | source; complete -C "legate $argv[1]"`, typed))
		offer, _, _ := strings.Cut(strings.TrimSpace(stdout), "\t")
		if words := strings.Fields(want); strings.Count(stdout, "\n") != 1 || strings.TrimSuffix(offer, "/") != words[len(words)-1] {
			t.Errorf("for %q fish offers %q, want %q", typed, stdout, want)
		}
	}
}

// completions maps what is typed at a desk to what the tab key makes of it.
var completions = map[string]string{
	"repr":                 "reproduce",
	"run --fail-f":         "run --fail-fast",
	"run --fence sh":       "run --fence shadow",
	"run --fence=la":       "run --fence=landlock",
	"run -f leg":           "run -f legate.yaml",
	"deploy --to l":        "deploy --to live",
	"deploy --t":           "deploy --to",
	"init jo":              "init job.sh",
	"completion z":         "completion zsh",
	"help doc":             "help doctor",
	"recover --force --ac": "recover --force --accept",
}
