package main_test

// initMutants are the guards that keep a draft honest.
func initMutants() []mutant {
	const draft = "gate/internal/draft/"
	return []mutant{
		{"init/work-taken-away", draft + "drafter/prove.go", `m.Legs[0].Argv = []string{"/bin/sh", "-c", ":"}`, "", scripted("init/red/append")},
		{"init/check-held-before", draft + "checks.go", `"changed: true, empty: false"`, `"empty: false"`, scripted("init/red/append")},
		{"init/nothing-to-do", draft + "checks.go", "w.once || isLock(w.Path) ||", "w.once ||", scripted("init/unproven/chatty")},
		{"init/log-is-no-work", draft + "checks.go", "if d.onlyLogs(work) && slices.ContainsFunc(d.constants, unwritten) {", "if false && slices.ContainsFunc(d.constants, unwritten) {", scripted("init/unproven/chatty")},
		{"init/random-names", draft + "names.go", "if second != nil {", "if false {", scripted("init/red/random")},
		{"init/shared-folder", draft + "state.go", "case strings.Contains(name, wild) && d.tooBroad(parent(path)):", "case false:", scripted("init/host")},
		{"init/host-file", draft + "script.go", "!s.belongsToHost(next) && ", "", scripted("init/host")},
		{"init/busy", draft + "busy.go", "info.Mode()&0o200 != 0", "info == nil", scripted("init/host")},
		{"init/only-logs", draft + "state.go", "return !d.isLog(w) }) {", "return false }) {", scripted("init/observed")},
		{"init/url-secret", draft + "routes.go", "if !spelled && !version.MatchString(segment) {", "if !spelled && version == nil {", scripted("init/requests")},
		{"init/job-secret", draft + "variables.go", "if d.isSecret(v.Name) && (", "if false && (", scripted("init/production")},
	}
}
