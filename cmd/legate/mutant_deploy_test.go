package main_test

// deployMutants are the guards of drift, the history and rollback.
func deployMutants() []mutant {
	const dir = "gate/internal/deploy/"
	test := func(name string) suspect { return suspect{"./" + dir, "^" + name + "$"} }
	drift, changed := test("TestDrift"), test("TestChangeSinceTheDeploymentNeedsForce")
	return []mutant{
		{"deploy/drift", dir + "review.go", "if !e.Before.same(held[e.Name]) &&", "if false && !e.Before.same(held[e.Name]) &&", drift},
		{"deploy/drift-is-kept", dir + "review.go", "d.record.keepBackup(i)", "error(nil)", drift},
		{"deploy/drift-outlasts-other-scripts", dir + "install.go", "d.record.inherit(d.baseline())", "", test("TestScriptsThatShareAFolderDoNotDrift")},
		{"deploy/strict", dir + "review.go", "req.Strict && len(result.Warnings) > 0", "false", drift},
		{"deploy/owner-fault", dir + "target.go", "return err == nil, err", "return err == nil, nil", scripted("deploy/owner_fault")},
		{"deploy/run-bit", dir + "review.go", "subject.Mode&run != 0", "subject.Mode != 0", scripted("deploy/run_bit")},
		{"deploy/unwritable", dir + "access.go", "unix.Access(at, need)", "unix.Access(at, need&0)", scripted("deploy/unwritable")},
		{"deploy/exit-tells-the-target", "gate/internal/engine/engine.go", "err != nil && r.Deployment != nil {", "false {", scripted("deploy/report_lost")},
		{"rollback/needs-force", dir + "rollback.go", "len(changed) > 0 && !force", "false", changed},
		{"rollback/force-keeps", dir + "rollback.go", "d.record.keepBackup(i)", "error(nil)", changed},
		{"rollback/completed-stays", dir + "recover.go", "if r.completed() {", "if false {", test("TestRollbackThatFailsOrIsKilledAtAnyStep")},
		{"rollback/planted-history", dir + "history.go", "ownFolder(filepath.Dir(h.dir))", "error(nil)", test("TestRollbackThatCannotBeTrustedChangesNothing")},
	}
}
