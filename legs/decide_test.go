package legs

import "testing"

func TestTheThreeRules(t *testing.T) {
	path, flag := &Refusal{Reason: NamesProtected}, &Refusal{Reason: RefusedFlag}
	for name, c := range map[string]struct {
		facts
		route   Route
		refusal *Refusal
	}{
		"a protected path":             {facts{protectedPath: path}, "", path},
		"a refused flag":               {facts{refusedFlag: flag, imports: true}, "", flag},
		"the path outranks the flag":   {facts{protectedPath: path, refusedFlag: flag}, "", path},
		"a dry run lifts no refusal":   {facts{protectedPath: path, namesSubject: true, dryRun: true}, "", path},
		"a dry run":                    {facts{namesSubject: true, dryRun: true}, Original, nil},
		"a dry run that asks for less": {facts{namesSubject: true, dryRun: true, neverOriginal: true}, Copy, nil},
		"a real run":                   {facts{namesSubject: true}, Copy, nil},
		"an import":                    {facts{imports: true}, Copy, nil},
		"another program":              {facts{}, Tool, nil},
	} {
		if route, refusal := decide(c.facts); route != c.route || refusal != c.refusal {
			t.Errorf("%s: got %q, %v", name, route, refusal)
		}
	}
}
