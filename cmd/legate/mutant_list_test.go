package main_test

import (
	"os"
	"strings"
	"testing"
)

// A mutant is the tree with one guard disabled, and the test that must then fail.
type mutant struct {
	name, file string
	old, new   string // old stands in the file exactly once
	test       suspect
}

// A suspect is a package and a pattern for go test -run. It writes only scratch
// files, whichever guard is gone.
type suspect struct{ pkg, run string }

func scripted(name string) suspect { return suspect{"./cmd/legate", "^TestScripts$/" + name} }

func mutants() []mutant {
	const capture = "gate/internal/capture/"
	routing := suspect{"./legs", "^TestRouting$"}
	races := suspect{"./" + capture, "^TestRacesRefuseTheCapture$"}
	listed := suspect{"./" + capture, "^TestEveryFailureIsListed$"}
	limits := suspect{"./" + capture, "^TestLimits$"}
	all := []mutant{
		{"rule/protected-path", "legs/refuse.go", "if ok && !r.namer.isSubject(path) {", "if ok && false {", scripted("gate/discriminator")},
		{"rule/refused-flag", "legs/refuse.go", "ok && r.facts.refusedFlag == nil {", "ok && false {", scripted("gate/pin")},
		{"rule/env-values", "legs/facts.go", "s.Value(value)", "_ = value", scripted("incident/environment")},
		{"rule/at-each-start", "legs/runner.go", "r.config.routeIn(r.layered, leg)", `Launch{Tool, []string{"sh", "-c", leg.Shell}}, error(nil)`, suspect{"./legs", "^TestTheRunnerAppliesTheRulesItself$"}},
		{"rule/dry-run-is-original", "legs/decide.go", "case f.dryRun && !f.neverOriginal:", "case false:", routing},
		{"rule/otherwise-the-copy", "legs/decide.go", "case f.dryRun && !f.neverOriginal:", "case f.namesSubject:", routing},

		{"watch/after-each-leg", "gate/internal/engine/guard.go", "changes, err := check()", "changes, err, _ := []watch.Change(nil), error(nil), check", scripted("gate/watch")},
		{"restore/at-all", "gate/internal/engine/guard.go", "restoration := g.watch.Restore()", "restoration := watch.Restoration{}", scripted("gate/discriminator")},
		{"restore/mode", "watch/internal/restore/metadata.go", "err = r.chmod(was, was.Perm())", "err = nil", suspect{"./watch", "^TestRestoreAll$"}},
		{"restore/mtime", "watch/internal/restore/metadata.go", "err = fsys.SetMtime(at, was.Name, was.Mtime)", "_ = at", suspect{"./watch", "^TestRestoreAll$"}},
		{"restore/keeps-what-it-displaces", "watch/internal/restore/keep.go", "if d.Now == nil || !d.Replaces() {", "if true {", suspect{"./watch", "^TestRestoreAll$"}},

		{"fence/shadow", "legs/internal/fence/shadow/enter_linux.go", "if <-w.mounted; w.broken != nil {", "if <-w.mounted; true {", scripted("fence/ways_to_write/^open$/shadow")},
		{"fence/shadow-lists-writes", "legs/internal/fence/shadow/changes_linux.go", "writes = append(writes, l.compare(was)...)", "_ = was", scripted("fence/layer")},
		{"fence/shadow-network", "legs/internal/fence/shadow/network_linux.go", "func (w *World) Isolate() (err error) {", "func (*World) Isolate() error { return nil }\nfunc (w *World) _() (err error) {", scripted("fence/network")},
		{"fence/shadow-capabilities", "legs/internal/fence/shadow/enter_linux.go", "limitChildren(w.plan.Keep)", "limitChildren(1<<63 - 1)", scripted("fence/privileges")},
		{"fence/descriptors", "legs/internal/warden/serve.go", "proc.WithholdDescriptors(), ", "", scripted("fence/descriptors")},
		{"fence/warden-survives", "legs/internal/warden/serve.go", "s.spare <- proc.SurviveSignals", "", scripted("fence/supervisor_signalled")},
		{"fence/landlock", "legs/internal/fence/landlock/landlock.go", "return confine(append(slices.Clip(e.spec.Writable), e.spec.Home), e.spec.Scratch)", "return nil", scripted("fence/ways_to_write/^open$/landlock")},
		{"fence/landlock-truncation", "legs/internal/fence/landlock/landlock_linux.go", " | unix.LANDLOCK_ACCESS_FS_TRUNCATE", "", scripted("fence/ways_to_write/^truncate$/landlock")},
		{"fence/none-only-by-name", "gate/internal/engine/fence.go", " && liveStateExists {", " && false {", scripted("fence/auto")},
		{"fence/unchecked-settings", "gate/internal/engine/fence.go", "if len(unchecked) == 0 || r.opts.AllowUnchecked {", "if true {", scripted("fence/unchecked")},
		{"fence/overlap", "gate/internal/preflight/overlap.go", "if !overlaps {", "if !overlaps || true {", scripted("fence/overlap")},

		{"capture/trust", capture + "capture.go", "if !req.SkipTrust {", "if false {", scripted("deploy/trust")},
		{"capture/follows-no-link", "watch/files/stamp.go", "flags|unix.O_NOFOLLOW|", "flags|", races},
		{"capture/same-root", capture + "read.go", "st.ID != p.anchor.ID", "st.Size < 0", suspect{"./" + capture, "^TestRootReplacedBeforeItIsOpen$"}},
		{"capture/same-file", capture + "read.go", "case now.ID != want.ID || !now.IsFile():", "case false:", races},
		{"capture/same-stamp", capture + "read.go", "case now != want:", "case false:", races},
		{"capture/checked-afterwards", capture + "read.go", "return unchanged(want)(files.StatAt(dir, name))", "return nil", races},
		{"capture/growth", capture + "read.go", "case int64(n) > left:", "case false:", races},
		{"capture/truncation", capture + "read.go", "case n == 0 && left > 0:", "case false:", races},
		{"capture/file-limit", capture + "read.go", "if p.at.Size > r.maxFile {", "if false {", limits},
		{"capture/total-limit", capture + "read.go", "if r.total+p.at.Size > r.maxTotal {", "if false {", limits},
		{"capture/regular-file", capture + "select.go", "if !p.at.IsFile() {", "if false {", listed},
		{"capture/escapes", capture + "glob.go", "if q.anchorOf(n.at) != nil {", "if true {", listed},
		{"capture/disk-fault", capture + "glob.go", " || files.IsFault(err))", ")", scripted("fault/capture_unread")},
		{"capture/never-live-state", capture + "select.go", "return covers != nil &&", "return false &&", suspect{"./" + capture, "^TestProtectedFilesAreSkipped$"}},
		{"capture/subject-changed", "gate/internal/engine/admit.go", "changes := s.Changed()", "changes := s.Changed()[:0]", scripted("deploy/subject_changed")},

		{"approval", "gate/internal/engine/admit.go", "r.Approved != s.Fingerprint() {", "false {", scripted("deploy/approved")},
		{"deploy-needs-a-pass", "gate/internal/engine/deploy.go", "report.Verdict != reports.VerdictPass || !report.Complete", "report.Verdict == reports.VerdictPass && false", scripted("deploy/deploy_withheld")},
		{"constant-mismatch", "gate/internal/judge/subject.go", "if e.Mismatch() {", "if false {", scripted("incident/mistyped_constant")},
	}
	all = append(all, deployMutants()...)
	all = append(all, manifestMutants()...)
	all = append(all, effectsMutants()...)
	all = append(all, seccompMutants()...)
	all = append(all, httpMutants()...)
	all = append(all, initMutants()...)
	all = append(all, signMutants()...)
	all = append(all, worldMutants()...)
	all = append(all, processMutants()...)
	all = append(all, watchMutants()...)
	all = append(all, shadowMutants()...)
	fields := suspect{"./watch/internal/stamps", "^TestEachFieldIsCompared$"}
	for _, field := range []string{"Bytes", "Target", "Size", "Inode", "Links", "Mode", "Owner", "Xattrs", "Mtime", "Ctime"} {
		call := field + ".when("
		all = append(all, mutant{"stamp/" + strings.ToLower(field), "watch/internal/stamps/compare.go", call, "0 * " + call, fields})
	}
	return append(all, mutant{"stamp/type", "watch/internal/stamps/compare.go", "if was.Kind() != now.Kind() {", "if false {", fields})
}

// floors are for the benchmarks. Each is a fence that stops a leg at the same file calls, and
// lets it go on without a look. No tuning of the listener can make a gate quicker than that.
var floors = map[string]mutant{
	"shadow":  {"floor/shadow", "legs/internal/fence/shadow/listen_linux.go", "Decide: w.locked(w.hear)}", "Decide: w.locked(" + goOn + ")}", scripted("")},
	"seccomp": {"floor/seccomp", "legs/internal/fence/seccomp/enforcer_linux.go", "e.filePolicy(),", "{Calls: e.filePolicy().Calls, Decide: " + goOn + "},", scripted("")},
}

const goOn = "func(*notify.Call) notify.Answer { return notify.Continue }"

// The mutants themselves take minutes. This keeps their list from going stale meanwhile.
func TestEachMutantFindsItsGuard(t *testing.T) {
	for _, m := range append(mutants(), floors["shadow"], floors["seccomp"]) {
		source, err := os.ReadFile("../../" + m.file)
		if n := strings.Count(string(source), m.old); err != nil || n != 1 {
			t.Errorf("%s: %s holds %q %d times (%v)", m.name, m.file, m.old, n, err)
		}
	}
}
