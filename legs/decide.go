package legs

// facts are what the rules need to know about a leg. The file facts.go gathers them.
type facts struct {
	protectedPath *Refusal // set if some part of the leg names a protected path
	refusedFlag   *Refusal // set if some part of it carries a refused flag

	imports       bool // it loads the subject as a module
	namesSubject  bool // some word of it means the subject
	dryRun        bool // it runs the subject once, directly, and passes it a dry-run flag
	neverOriginal bool // it asks for the copy even so
}

// decide is the three rules.
func decide(f facts) (Route, *Refusal) {
	switch {
	// 1. A leg that names a protected path, or carries a refused flag, is refused.
	case f.protectedPath != nil:
		return "", f.protectedPath
	case f.refusedFlag != nil:
		return "", f.refusedFlag

	// 2. A leg that passes a dry-run flag to the subject runs the original.
	case f.dryRun && !f.neverOriginal:
		return Original, nil

	// 3. Any other leg that names the subject, and every import, runs the copy.
	case f.namesSubject || f.imports:
		return Copy, nil
	}
	return Tool, nil
}
