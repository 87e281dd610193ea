package preflight

import (
	"fmt"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
)

// State stops a run whose legs would really write their state, for want of a
// layer, unless that is safe and they would still find what a layer would show them.
func State(g *config.Gate, opts config.Options, selected []int, fence legs.Fence) error {
	if !g.WritesRealState(fence) {
		return nil
	}
	const useShadow = "run under shadow; `legate doctor` says how to get it"
	stop := func(hint, why string, args ...any) error {
		return problem.New(hint, "the fence is %s, which has no layer, so legs would really write their state, and %s", fence, fmt.Sprintf(why, args...))
	}
	for _, p := range g.State.Paths() {
		if p.Busy {
			return stop(useShadow, "%s is busy: putting it back would undo its own writer's work", p.Path)
		} else if p.StampsOnly {
			return stop(useShadow, "%s has watch: stamps, so there would be no backup to put it back from", p.Path)
		}
	}
	existing, err := g.State.Existing()
	if err != nil {
		return err
	}
	if len(existing) > 0 && !opts.Disposable {
		return stop(useShadow+". On a throwaway machine, such as a CI container, pass --disposable", "%s exists", existing[0].Path)
	}
	for _, p := range g.Protected.Paths() {
		if _, inState := g.State.Covers(p.Path); inState && (p.Busy || p.StampsOnly) {
			return stop(useShadow, "it holds %s, which could not be put back with it", p.Path)
		}
	}
	if opts.Against != "" {
		return stop(useShadow, "the two sides of --against cannot each have their own")
	}
	if leg := interrupting(g.Manifest, selected); leg != nil {
		return stop("move the isolated legs before or after all the others, or run under shadow",
			"the isolated leg %q needs it fresh while the legs around it share it", leg.Name)
	}
	return nil
}

// interrupting returns an isolated leg that runs between two legs that are not, or nil.
func interrupting(m *manifest.Manifest, selected []int) (isolated *manifest.Leg) {
	shared := false
	for _, i := range selected {
		switch leg := &m.Legs[i]; {
		case leg.Expect.Refused != "": // it never starts
		case !leg.Isolated && isolated != nil:
			return isolated
		case !leg.Isolated:
			shared = true
		case shared:
			isolated = leg
		}
	}
	return nil
}
