package main_test

// worldMutants are the guards of user, env_file, setup, services and limits.
func worldMutants() []mutant {
	const engine, reach, meter = "gate/internal/engine/", "legs/internal/notify/reach/services_linux.go", "legs/internal/meter/"
	user, port, limits := scripted("world/user"), scripted("world/service-port"), scripted("world/limits")
	services, faults := scripted("world/services"), scripted("world/service-faults")
	apart := scripted("world/service-apart")
	const cgroup, warden = "legs/internal/cgroup/", "legs/internal/warden/"
	ceiling, burst, stored := scripted("cgroup/ceiling"), scripted("cgroup/burst"), scripted("cgroup/files")
	return []mutant{
		{"user/ids", "legs/internal/proc/run.go", "attr.Credential = cmd.User", "", user},
		{"user/others", "legs/internal/tree/admit_linux.go", "add(others, 0, nobody)", "add(others, unix.X_OK, nobody)", user},
		{"user/needs-root", engine + "users.go", "caller != 0 && caller != u.UID", "caller < 0", scripted("world/user-needs-root")},
		{"env-file/masked", "gate/internal/config/config.go", "hiddenValues(m, fileEnv)", "hiddenValues(m, nil)", scripted("world/env-file")},
		{"setup/failure", engine + "companions.go", `if why := judge.Unsuccessful(p); why != "" {`, "if why := judge.Unsuccessful(p); false {", faults},
		{"service/death", engine + "services.go", `if s.Fault != "" {`, "if false {", faults},
		{"service/keeps-its-sandbox", "legs/internal/warden/serve.go", "RemoveScratch(s.setup.Spec.Scratch)", `syscall.Unlink(s.setup.Spec.Scratch + "/" + InUse); _ = RemoveScratch(s.setup.Spec.Scratch)`, scripted("world/service-killed-apart")},
		{"service/spared", "legs/internal/warden/serve.go", "Spared: s.keepers(),", "", services},
		{"service/no-effect", "legs/services.go", "s.Paths[path] = true", "s.Paths[path] = false", services},
		{"service/breach", engine + "services.go", "legs.Result{Writes: did.Writes, Moves: did.Moves}", "legs.Result{}", scripted("world/service-breach")},
		{"service/taken-port", reach, "case !s.Traits.OwnNetwork && s.isTaken(call, protocol, at):", "case false:", port},
		{"service/hosts-server", reach, "return !s.Traits.HoldsNetwork ||", "return false ||", port},
		{"service/open-network", reach, `s.Traits.OwnNetwork && service != "":`, "false:", port},
		{"service/late-bind", reach, "|| s.Open() &&", "|| false &&", scripted("world/service-late")},
		{"service/datagrams", reach, `protocol == "udp" &&`, "false &&", scripted("world/service-late")},
		{"service/own-log", reach, "return &s.Own", "return legs", apart},
		{"service/own-stubs", "legs/runner.go", "stubs = &r.serviceStubs", "stubs = &r.stubs", apart},
		{"service/own-covers", "legs/stubs.go", "service && r.traits.InPlace {", "false {", apart},
		{"service/unanswered", engine + "services.go", `errors.Join(err, lost)); unanswered != "" {`, "errors.Join(err, lost)); unanswered == `-` {", apart},
		{"limits/failure", engine + "leg.go", `if p.Exceeded.Limit != "" {`, "if false {", limits},
		{"limits/layer", "legs/internal/warden/limits.go", "bytes += storer.Stored()", "_ = storer", limits},
		{"limits/shared-pages", meter + "meter_linux.go", "if bytes <= limit {", "if bytes >= 0 || limit > 0 {", limits},
		{"limits/reserve", meter + "reserve.go", "total > 0 && free < least", "total < 0 && free < least", scripted("world/reserve")},
		{"limits/reserve-memory", meter + "reserve.go", "known && free < pool.least", "known && free < 0", scripted("world/reserve-memory")},
		{"limits/reserve-container", meter + "reserve.go", "cgroup.Bounds(total)", "cgroup.Bounds(0)", scripted("cgroup/reserve")},
		{"cgroup/inside", warden + "limits.go", "parent.Start = group.Start", "", burst},
		{"cgroup/systemd", cgroup + "own_linux.go", "if !underSystemd(dir) {", "if true {", burst},
		{"cgroup/killed", cgroup + "group_linux.go", `g.memory != "" && g.ranOut()`, "false", burst},
		{"cgroup/refused", cgroup + "group_linux.go", "hit.Tasks = g.ceilings.Tasks", "", scripted("cgroup/threads")},
		{"cgroup/other-limit", cgroup + "group_linux.go", "peak == 0 ||", "peak >= 0 ||", scripted("cgroup/other-limit")},
		{"cgroup/kernel-memory", warden + "limits.go", "group.MakeRoom()", "", scripted("cgroup/kernel-memory")},
		{"cgroup/threads", meter + "ceiling.go", "16*l.Processes + 4096", "l.Processes", ceiling},
		{"cgroup/files-in-memory", warden + "limits.go", "group.SetMemory(m.CeilingWithFiles())", "", stored},
		{"cgroup/removed", warden + "limits.go", "s.outside.do(group.Remove)", "error(nil)", scripted("cgroup/killed")},
		{"cgroup/recover", "legs/sweep.go", "defer cgroup.Find().Sweep()", "_ = cgroup.Find", scripted("cgroup/swept")},
		{"cgroup/next-run", cgroup + "site_linux.go", "claims.site.sweep(0)", "", scripted("cgroup/swept")},
	}
}
