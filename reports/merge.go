package reports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Merge joins the reports of one gate's shards, in any order, into one settled
// report with the weakest fence among them. It changes none of them.
//
// Shards that do not fit are an error: of another manifest, subject, inputs
// or number of shards, or given twice. With a shard missing the report is not
// complete and cannot pass.
func Merge(shards ...*Report) (*Report, error) {
	if len(shards) == 0 {
		return nil, errors.New("there is no report to merge")
	}
	shards = slices.Clone(shards)
	slices.SortStableFunc(shards, func(a, b *Report) int { return cmp.Compare(a.shard().Index, b.shard().Index) })
	// A shard that was stopped early knows less about the gate than the others.
	model := slices.MaxFunc(shards, func(a, b *Report) int { return cmp.Compare(a.progress(), b.progress()) })
	if err := checkFit(shards, model); err != nil {
		return nil, fmt.Errorf("the shards do not fit: %w", err)
	}

	m := *model
	m.Sandbox, m.SandboxKept, m.Deployment = "", false, nil
	m.Legs, m.Selection = slices.Clone(model.Legs), Selection{Against: model.Selection.Against}
	m.Refusals, m.Errors, m.Protected, m.Constants = nil, nil, nil, nil
	m.ServiceEffects, m.ServiceEffectsOmitted = nil, 0
	for _, s := range shards {
		m.absorb(s)
	}
	m.Refusals = uniqueBy(m.Refusals, func(f Refusal) string { return fmt.Sprintf("%#v", f) })
	m.Errors = uniqueBy(m.Errors, func(p Problem) Problem { return p })
	m.Protected = joinBy(m.Protected, func(p Protected) string { return p.Path }, joinProtected)
	m.Constants = joinBy(m.Constants, func(c Constant) string { return c.Name }, joinConstant)
	m.ServiceEffects = joinBy(m.ServiceEffects, func(e Effect) string { return fmt.Sprint(e.Kind, e.Blocked, e.Target) }, func(a, b Effect) Effect {
		a.Count += b.Count
		return a
	})
	m.Warnings = mergeWarnings(shards, m.Constants)
	m.noteMissing(shards)
	m.refuseMismatchedConstants()
	if !m.Selection.narrows() {
		m.Selection.Legs = nil
	}
	m.Settle()
	return &m, nil
}

// shard says which part of the gate the report is. An unsharded run is the whole.
func (r *Report) shard() Shard { return *cmp.Or(r.Selection.Shard, &Shard{1, 1}) }

func (r *Report) ranLegs() bool { return r.Counts.Passed+r.Counts.Failed > 0 }

func (r *Report) progress() int {
	return oneIf(r.Manifest.SHA256 != "") + oneIf(len(r.Legs) > 0) + oneIf(r.Subject.Fingerprint != "") + 4*oneIf(r.ranLegs())
}

func checkFit(sorted []*Report, model *Report) error {
	for i, s := range sorted {
		shard := s.shard()
		switch {
		case len(s.Selection.Missing) > 0:
			return errors.New("one report is itself a merge: give the shards' own reports")
		case s.Selection.Shard == nil && len(sorted) > 1:
			return errors.New("one report is not of a shard: run each with --shard I/N")
		case shard.Index < 1 || shard.Index > shard.Count || shard.Count > maxLegs:
			return fmt.Errorf("there can be no shard %s", shard)
		case shard.Count != model.shard().Count:
			return fmt.Errorf("shard %s and shard %s split the gate differently", model.shard(), shard)
		case i > 0 && shard == sorted[i-1].shard():
			return fmt.Errorf("shard %s is given twice", shard)
		}
		if err := s.checkSettled(); err != nil {
			return fmt.Errorf("shard %s: %w", shard, err)
		}
		if m := s.differsFrom(model); len(m) > 0 {
			return fmt.Errorf("from shard %s to shard %s, %s", model.shard(), shard, m[0])
		}
	}
	return nil
}

// differsFrom compares two shards' gates. One in which no leg ran is held only to what it got to know.
func (r *Report) differsFrom(model *Report) mismatches {
	var m mismatches
	if (r.ranLegs() || r.Manifest.SHA256 != "") && r.Manifest.SHA256 != model.Manifest.SHA256 {
		m.add("manifest", "%s", changed(model.Manifest.SHA256, r.Manifest.SHA256))
	}
	if r.ranLegs() || r.Subject.Fingerprint != "" {
		m.subjects("subject", model.Subject, r.Subject)
	}
	if r.ranLegs() {
		m.inputs(model.Inputs, r.Inputs)
		m.subjects("--against", *cmp.Or(model.Against, &Subject{}), *cmp.Or(r.Against, &Subject{}))
	}
	if len(r.Legs) > 0 && !slices.Equal(r.legNames(), model.legNames()) {
		m.add("legs", "they are not the same")
	}
	return m
}

// absorb adds one shard. Wherever two disagree, the worse news is kept.
func (r *Report) absorb(s *Report) {
	legOrder := []Status{StatusSkipped, StatusPassed, StatusIncomplete, StatusFailed, StatusRefused}
	for i := range s.Legs {
		if worse(legOrder, r.Legs[i].Status, s.Legs[i].Status) != r.Legs[i].Status {
			r.Legs[i] = s.Legs[i]
		}
	}
	if (s.Fence != "" || s.ranLegs()) && s.Fence.strength() < r.Fence.strength() {
		r.Fence, r.FenceWhy = s.Fence, s.FenceWhy
	}
	r.ServiceEffects, r.ServiceEffectsOmitted = append(r.ServiceEffects, s.ServiceEffects...), r.ServiceEffectsOmitted+s.ServiceEffectsOmitted
	r.FenceNotes, r.Unchecked = union(r.FenceNotes, s.FenceNotes), union(r.Unchecked, s.Unchecked)
	r.Trust = worse([]Trust{"", TrustPassed, TrustNotReached, TrustSkipped, TrustFailed}, r.Trust, s.Trust)
	if digest := worse([]Digest{"", DigestMatched, DigestNotReached, DigestMismatch}, r.Digest, s.Digest); digest != r.Digest {
		r.Digest, r.Approved = digest, s.Approved
	}
	r.Environment.Inherited = union(r.Environment.Inherited, s.Environment.Inherited)
	r.Reached, r.Strict, r.Disposable = r.Reached || s.Reached, r.Strict || s.Strict, r.Disposable || s.Disposable
	r.DurationMS = max(r.DurationMS, s.DurationMS)
	r.Refusals = append(r.Refusals, s.Refusals...)
	r.Protected = append(r.Protected, s.Protected...)
	r.Constants = append(r.Constants, s.Constants...)

	// The merge itself was not interrupted, so it must not exit as if it were.
	r.Interrupted = ""
	if s.Interrupted != "" {
		r.Errors = append(r.Errors, Problem{Message: fmt.Sprintf("shard %s was interrupted by %s", s.shard(), s.Interrupted), Hint: "run it again"})
	}
	for _, problem := range s.Errors {
		if !problem.Derived {
			problem.Message = fmt.Sprintf("shard %s: %s", s.shard(), problem.Message)
			r.Errors = append(r.Errors, problem)
		}
	}

	to, from := &r.Selection, &s.Selection
	to.Only, to.Tags, to.Legs = union(to.Only, from.Only), union(to.Tags, from.Tags), append(to.Legs, from.Legs...)
	to.Failed, to.FailFast, to.Update = to.Failed || from.Failed, to.FailFast || from.FailFast, to.Update || from.Update
	to.Repeat = max(to.Repeat, from.Repeat)
}

func (r *Report) noteMissing(sorted []*Report) {
	var names []string
	for index, n := 1, sorted[0].shard().Count; index <= n; index++ {
		if len(sorted) > 0 && sorted[0].shard().Index == index {
			sorted = sorted[1:]
			continue
		}
		r.Selection.Missing = append(r.Selection.Missing, Shard{index, n})
		names = append(names, Shard{index, n}.String())
	}
	if len(names) > 0 {
		r.Errors = append(r.Errors, Problem{
			Message: "missing shard " + clip(strings.Join(names, ", "), 200),
			Hint:    "give merge the report of every shard",
		})
	}
}

// refuseMismatchedConstants applies the rule that only the whole gate's evidence can settle.
func (r *Report) refuseMismatchedConstants() {
	if len(r.Selection.Missing) > 0 || slices.ContainsFunc(r.Refusals, func(f Refusal) bool { return f.Reason == ReasonConstantMismatch }) {
		return
	}
	for _, c := range r.Constants {
		if !c.Declared && len(c.Others) > 0 {
			r.Refusals = append(r.Refusals, Refusal{
				Reason:  ReasonConstantMismatch,
				Path:    c.Live,
				Message: fmt.Sprintf("%s was %s, and in no shard the declared %s", c.Name, strings.Join(c.Others, ", "), c.Live),
				Hint:    "correct the path in the subject, or under rewrite in the manifest",
			})
		}
	}
}

// mergeWarnings drops one shard's warning that a constant's destination was
// never touched, if another shard touched it.
func mergeWarnings(shards []*Report, constants []Constant) []string {
	var all []string
	for _, s := range shards {
		all = union(all, s.Warnings)
	}
	return slices.DeleteFunc(all, func(warning string) bool {
		return slices.ContainsFunc(constants, func(c Constant) bool { return c.Touched && saysUntouched(warning, c) })
	})
}

// saysUntouched reports whether a warning is the one that no leg touched a constant's destination.
func saysUntouched(warning string, c Constant) bool {
	return strings.Contains(warning, "touch") && strings.Contains(warning+" ", "the destination of "+c.Name+" ")
}

func joinProtected(a, b Protected) Protected {
	busyChanges := slices.Concat(a.BusyChanges, b.BusyChanges)
	if b.Changed && !a.Changed || b.Exists && !a.Exists && !a.Changed {
		a = b
	}
	a.BusyChanges = busyChanges
	return a
}

func joinConstant(a, b Constant) Constant {
	a.Evaluated, a.Declared, a.Touched = a.Evaluated || b.Evaluated, a.Declared || b.Declared, a.Touched || b.Touched
	a.Others = union(a.Others, b.Others)
	return a
}

// worse returns whichever comes later in order. What is not in it comes last.
func worse[T comparable](order []T, a, b T) T {
	if i, j := slices.Index(order, a), slices.Index(order, b); i >= 0 && (j < 0 || j > i) {
		return b
	}
	return a
}

// joinBy folds the items that share a key into the first of them.
func joinBy[T any, K comparable](items []T, key func(T) K, join func(a, b T) T) []T {
	var joined []T
	place := map[K]int{}
	for _, item := range items {
		k := key(item)
		if i, seen := place[k]; seen {
			joined[i] = join(joined[i], item)
		} else {
			place[k] = len(joined)
			joined = append(joined, item)
		}
	}
	return joined
}

func uniqueBy[T any, K comparable](items []T, key func(T) K) []T {
	return joinBy(items, key, func(first, _ T) T { return first })
}

// union lists each string once, in the order first seen.
func union(lists ...[]string) []string {
	return uniqueBy(slices.Concat(lists...), func(s string) string { return s })
}
