package javascript

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/javascript/syntax"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// A site is an assignment or a literal to redirect.
type site struct {
	lang.Site
	assignment *syntax.Assignment
	literal    *syntax.Literal
}

// plan finds the file's sites, and what stands in the way of the rewrite.
func (f *file) plan(rt *lang.Runtime) (result lang.Result) {
	var sites []site
	refuse := func(offset int, name, message string) {
		result.Problems = append(result.Problems,
			lang.Problem{Reason: lang.Unrewritable, Line: f.line(offset), Name: name, Message: message})
	}
	values := map[syntax.Span]int{} // the target whose value each span is
	for i := range f.Assignments {
		a := &f.Assignments[i]
		result.Names = append(result.Names, a.Name)
		target, ok := rt.Lookup(a.Name)
		if !ok {
			continue
		}
		if obstacle := f.obstacle(a, rt); obstacle != "" {
			refuse(a.Target.Start, a.Name, a.Name+" "+obstacle)
			continue
		}
		kind := lang.Rebinding // a pattern may be handing on a value that was redirected elsewhere
		switch a.Form {
		case syntax.Enumerated:
			continue // its literal is the site
		case syntax.Plain:
			kind, values[a.Value] = lang.BindingKind(a.Name, f.text(a.Value)), target
		default:
		}
		sites = append(sites, site{Site: lang.Site{Target: target, Line: f.line(a.Target.Start), Kind: kind}, assignment: a})
	}
	for i := range f.Literals {
		l := &f.Literals[i]
		target, ok := rt.Match(pathOf(l.Text))
		if owner, isValue := values[l.Span]; !ok || isValue && owner == target {
			continue
		}
		if l.Role == syntax.Member && (bytes.ContainsAny(f.text(l.Span), "\r\n") || pathOf(l.Text) != l.Text) {
			refuse(l.Start, rt.Targets[target].Name, "an enum holds the live path in a form that cannot be replaced; write it as a plain path on one line")
			continue
		}
		sites = append(sites, site{Site: lang.Site{Target: target, Line: f.line(l.Start), Kind: lang.Literal}, literal: l})
	}

	slices.Sort(result.Names)
	result.Names = slices.Compact(result.Names)
	for _, s := range sites {
		result.Sites = append(result.Sites, s.Site)
	}
	slices.SortStableFunc(result.Sites, func(a, b lang.Site) int { return a.Line - b.Line })
	if len(sites) > 0 {
		result.Edits = func(rt *lang.Runtime) []lang.Edit { return f.edits(sites, rt) }
	}
	return result
}

// obstacle says why an assignment cannot be rewritten, and the way out.
func (f *file) obstacle(a *syntax.Assignment, rt *lang.Runtime) string {
	switch a.Form {
	case syntax.Looped:
		return "is the variable of a loop; give the loop another name and assign the constant inside it"
	case syntax.Bound:
		if a.ReadByPattern {
			return "is read by a default in the pattern that declares it; declare it in a statement of its own"
		}
	case syntax.Compound, syntax.Unpacked:
		if !a.Dotted || bytes.ContainsAny(f.text(a.Target), "\r\n") {
			return "is assigned through a target that cannot be evaluated twice or moved; use a plain = instead"
		}
	case syntax.Enumerated:
		writtenOut := slices.ContainsFunc(f.Literals, func(l syntax.Literal) bool {
			_, live := rt.Match(l.Text)
			return live && l.Start == a.Value.Start+1 && l.End == a.Value.End-1
		})
		if !writtenOut && bytes.ContainsRune(f.text(a.Value), '/') {
			return "is an enum member, which cannot be computed as the script runs; make it a const"
		}
	case syntax.Plain:
	}
	return ""
}

// pathOf returns the path that a file: URL names. Other text is returned as it is.
func pathOf(text string) string {
	if !strings.HasPrefix(text, "file:") {
		return text
	}
	if u, err := url.Parse(text); err == nil && (u.Host == "" || u.Host == "localhost") {
		return u.Path
	}
	return text
}
