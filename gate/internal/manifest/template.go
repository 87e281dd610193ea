package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// An expansion writes out one template.
type expansion struct {
	*Vars
	escape func(string) string // applied to all that the user did not type here
	out    strings.Builder
	depth  int
}

// substitute returns template with its variables, and a leading ~ if tilde is
// set, replaced by their values.
func (v *Vars) substitute(template string, tilde bool, escape func(string) string) (string, *fault) {
	if !strings.Contains(template, "$") && !strings.HasPrefix(template, "~") {
		return template, v.spend(len(template))
	}
	e := expansion{Vars: v, escape: escape}
	fault := e.write(template, tilde)
	return e.out.String(), fault
}

func (e *expansion) write(template string, tilde bool) *fault {
	if fault := e.spend(len(template)); fault != nil {
		return fault
	}
	if tilde && (template == "~" || strings.HasPrefix(template, "~/")) {
		home, _ := e.outer("HOME")
		if home == "" {
			return faultf("set HOME, or write the folder out", "~ stands for $HOME, which is not set")
		}
		if fault := e.value(home); fault != nil {
			return fault
		}
		template = template[1:]
	}
	for {
		literal, rest, found := strings.Cut(template, "$")
		e.out.WriteString(literal)
		if !found {
			return nil
		}
		ref, fault := parseReference(rest)
		if fault == nil {
			fault = e.reference(ref)
		}
		if fault != nil {
			return fault
		}
		template = rest[ref.length:]
	}
}

func (e *expansion) reference(ref reference) *fault {
	if ref.name == "" {
		e.out.WriteByte('$')
		return nil
	}
	value, set := e.lookup(ref.name)
	switch {
	case value == "" && ref.hasDefault:
		if e.depth++; e.depth > maxDepth {
			return faultf("", "defaults are nested deeper than the limit of %d levels", maxDepth)
		}
		defer func() { e.depth-- }()
		return e.write(ref.fallback, true)
	case !set:
		return e.unset(ref.name)
	}
	return e.value(value)
}

func (e *expansion) value(s string) *fault {
	if fault := e.spend(len(s)); fault != nil {
		return fault
	}
	if e.escape != nil {
		s = e.escape(s)
	}
	e.out.WriteString(s)
	return nil
}

func (v *Vars) unset(name string) *fault {
	hint := "export it, set it earlier under `env`, or give it a default with ${" + name + ":-value}; $$ is a plain dollar sign"
	const mostCompared = 1000
	if len(v.own)+len(v.env)+len(v.legEnv) < mostCompared {
		known := slices.Concat(slices.Sorted(maps.Keys(v.own)), slices.Sorted(maps.Keys(v.legEnv)), slices.Sorted(maps.Keys(v.env)))
		if best := nearest(name, known); best != "" {
			hint = "did you mean $" + best + "?"
		}
	}
	return faultf(hint, "the variable $%s is not set", name)
}

// A reference is what follows a dollar sign. Without a name it is the sign itself.
type reference struct {
	name       string
	fallback   string
	hasDefault bool
	length     int
}

func parseReference(s string) (reference, *fault) {
	if strings.HasPrefix(s, "$") {
		return reference{length: 1}, nil
	}
	if !strings.HasPrefix(s, "{") {
		n := identifierLen(s)
		return reference{name: s[:n], length: n}, nil
	}
	end := closingBrace(s)
	if end > 0 {
		name, fallback, hasDefault := strings.Cut(s[1:end], ":-")
		if isIdentifier(name) {
			return reference{name, fallback, hasDefault, end + 1}, nil
		}
	}
	return reference{}, faultf("write $NAME, ${NAME} or ${NAME:-default}; $$ is a plain dollar sign",
		"cannot read the variable %s", quote("$"+s[:cmp.Or(end+1, len(s))]))
}

// closingBrace returns the index of the brace that closes s[0], or -1.
func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
