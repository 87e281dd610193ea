package legs

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// refusedFlag reports which refused flag an option parser might take word for.
// Its place does not matter: a hand-written parser reads on after "--".
func (r *Rules) refusedFlag(word string) (string, bool) {
	if !r.AllowPin && couldMean(word, "--pin") {
		return "--pin", true
	}
	for _, flag := range r.RefuseFlags {
		// A parser prefers an exact match to an abbreviation.
		other := word != flag && (slices.Contains(r.dryRunFlags(), word) || r.AllowPin && word == "--pin")
		if !other && couldMean(word, flag) {
			return flag, true
		}
	}
	return "", false
}

func couldMean(word, flag string) bool {
	switch {
	case word == flag || strings.HasPrefix(word, flag+"="):
		return true
	case !strings.HasPrefix(word, "-") || !strings.HasPrefix(flag, "-") || strings.Contains(flag, "="):
		return false
	case len(flag) == 2: // -f: alone, in a cluster, or with its value joined
		cluster := word[1:]
		if end := strings.IndexFunc(cluster, func(c rune) bool { return c == '_' || !syntax.ValidName("x"+string(c)) }); end >= 0 {
			cluster = cluster[:end]
		}
		return strings.Contains(cluster, flag[1:])
	}
	// argparse and getopt take any prefix; Go's and Perl's parsers take one dash.
	name, full := optionName(word), optionName(flag)
	return name == full || name != "" && strings.HasPrefix(word, "--") && strings.HasPrefix(full, name)
}

// optionName drops the differences that some parser overlooks.
func optionName(option string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(option, "-"), "-"), "=")
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

// isDryRun reports whether the subject's own arguments hold a dry-run flag,
// exactly, with nothing beside it that could take it back.
func isDryRun(args, flags []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	dry := false
	for i, arg := range args {
		if slices.Contains(flags, arg) {
			if dry = true; i+1 < len(args) && isNo(args[i+1]) {
				return false
			}
		} else if slices.ContainsFunc(flags, func(flag string) bool { return takesBack(arg, flag) }) {
			return false
		}
	}
	return dry
}

func isNo(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "none", "0"}, strings.ToLower(value))
}

func takesBack(arg, flag string) bool {
	if !strings.HasPrefix(arg, "--") {
		return strings.HasPrefix(arg, flag+"=")
	}
	name, full := optionName(arg), optionName(flag)
	if strings.Contains(arg, "=") && name != "" && strings.HasPrefix(full, name) {
		return true // --dry-run=false
	}
	if positive, negative := strings.CutPrefix(full, "no"); negative && name == strings.TrimPrefix(positive, "-") {
		return true // --act, after --no-act
	}
	negated, ok := strings.CutPrefix(name, "no")
	negated = strings.TrimPrefix(negated, "-")
	return ok && negated != "" && strings.HasPrefix(full, negated)
}
