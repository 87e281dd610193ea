package main_test

// signMutants are the guards of signatures, of statements, and of many manifests in one call.
func signMutants() []mutant {
	const cmd, signature = "cmd/legate/", "cmd/legate/internal/signature/"
	signers := suspect{"./cmd/legate", "^TestSignersAreRead"}
	interop, guards := scripted("sign/interop"), scripted("sign/guards")
	return []mutant{
		{"sign/bytes", signature + "signature.go", "sig.HashAlgorithm, namespace); err != nil {", "sig.HashAlgorithm, namespace); false {", interop},
		{"sign/listed", signature + "signers.go", "return sameKey(e.key, key)", "return true", signers},
		{"sign/authority", signature + "signers.go", "ok && sameKey(e.key, cert.SignatureKey)", "ok && cert != nil", signers},
		{"sign/namespaces", signature + "signers.go", "case !matches(e.namespaces, namespace):", "case false:", signers},
		{"sign/valid-after", signature + "signers.go", "case now.Before(e.validAfter):", "case false:", signers},
		{"sign/valid-before", signature + "signers.go", "now.Unix() > e.validBefore.Unix():", "false:", signers},
		{"sign/user-certificate", signature + "signers.go", "if cert.CertType != ssh.UserCert {", "if false {", signers},
		{"sign/certificate", signature + "signers.go", "ok && e.authority {", "ok && false {", signers},
		{"sign/foreign-file", signature + "signature.go", "checkReplaceable(Path(file)); err != nil {", "checkReplaceable(Path(file)); false {", guards},
		{"sign/overlap", cmd + "sign.go", "nil)); ok {", "nil)); ok && false {", guards},
		{"sign/stale", "reports/folder_batch.go", "_ = signatureFile.remove(root)", "", guards},
		{"attest/needs-a-pass", cmd + "internal/attest/attest.go", "reports.Verify(r, itself)", "reports.Verify(r, itself)[:0]", scripted("sign/attest")},

		{"many/overlap", cmd + "many.go", "overlap(c.opts.ReportDir, report); ok {", "overlap(c.opts.ReportDir, report); ok && false {", scripted("many/overlap")},
		{"many/linked-folder", "reports/folder_batch.go", "if !isFolder(root, name) {", "if false {", scripted("many/overlap")},
		{"many/stale", "reports/folder.go", "clearCompanions(root)", "", scripted("many/folders")},
		{"many/collision", cmd + "internal/batch/names.go", "if uses[strings.ToLower(name)] > 1 {", "if false {", scripted("many/folders")},
		{"many/worst", "reports/batch.go", "slices.Index(order, r.Verdict) > slices.Index(order, all.Verdict)", "slices.Contains(order, r.Verdict)", scripted("many/verdicts")},
		{"many/one-only", cmd + "many.go", `flag != "" && c.namesMany() {`, "false {", scripted("many/verdicts")},
	}
}
