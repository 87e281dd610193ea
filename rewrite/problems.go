package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// problems gathers all that refuses the subject.
func (p *Program) problems(rt *lang.Runtime) Problems {
	var problems Problems
	for _, s := range p.sources {
		for _, found := range s.result.Problems {
			problems = append(problems, Problem{Reason(found.Reason), s.Name, found.Line, found.Name, found.Message})
		}
		if _, err := s.render(rt); err != nil && len(s.result.Problems) == 0 {
			site := s.result.Sites[0]
			problems = append(problems, Problem{Unrewritable, s.Name, site.Line, p.constants[site.Target].Name,
				fmt.Sprintf("the rewrite went wrong (%v); assign the constant in a plain statement of its own", err)})
		}
	}
	// A file that could not be read through may well hold the constants that seem to be missing.
	if slices.ContainsFunc(problems, func(found Problem) bool { return found.Name == "" }) {
		return problems
	}
	for i, c := range p.constants {
		if !p.redirects(rt, i) && !slices.ContainsFunc(problems, func(found Problem) bool { return found.Name == c.Name }) {
			problems = append(problems, p.missing(c))
		}
	}
	return problems
}

// redirects reports whether any site serves a target. A literal serves all with its live path.
func (p *Program) redirects(rt *lang.Runtime, target int) bool {
	for _, s := range p.sources {
		for _, site := range s.result.Sites {
			if site.Target == target || site.Kind == lang.Literal && rt.Targets[site.Target].Dest == rt.Targets[target].Dest {
				return true
			}
		}
	}
	return false
}

func (p *Program) missing(c Constant) Problem {
	if p.main.language == nil {
		return Problem{Unrewritable, p.main.Name, 0, c.Name, fmt.Sprintf(
			"%s cannot be rewritten in a file of no known language; set subject.language, or list %s under protect instead",
			c.Name, c.Live)}
	}
	hint := "check the name, or add the file that assigns it to subject.include"
	if name := p.nearestName(c.Name); name != "" {
		hint = fmt.Sprintf("did you mean %s?", name)
	}
	return Problem{ConstantMissing, p.main.Name, 0, c.Name,
		fmt.Sprintf("nothing assigns %s, and no string is its live path %s; %s", c.Name, c.Live, hint)}
}

// nearestName returns the name bound in the subject that was most likely meant, if any is close.
func (p *Program) nearestName(want string) string {
	best, least := "", len(want)/3+1
	for _, s := range p.sources {
		for _, name := range s.result.Names {
			a, b := strings.ToLower(want), strings.ToLower(name)
			d := edlib.OSADamerauLevenshteinDistance(a, b)
			if d > 0 && min(len(a), len(b)) >= 4 && (strings.Contains(a, b) || strings.Contains(b, a)) {
				d = min(d, len(want)/3) // STATE for STATE_FILE, or Config.STATE for STATE
			}
			if d < least && name != want {
				best, least = name, d
			}
		}
	}
	return best
}
