package judge

import (
	"errors"
	"fmt"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// Route reads the rules' answer for a leg. The refusal is nil unless the first rule stops it.
func Route(launch legs.Launch, err error) (Routing, *legs.Refusal) {
	var refusal *legs.Refusal
	if errors.As(err, &refusal) {
		return Routing{reports.RouteRefused, refusal.Argv}, refusal
	}
	return Routing{reports.Route(launch.Route), launch.Argv}, nil
}

// FirstRule explains why the first rule stopped a leg, and what to do instead.
func FirstRule(g *config.Gate, leg *manifest.Leg, refusal *legs.Refusal) reports.Refusal {
	message, hint := refusal.Error(), "name a path under $SANDBOX instead; to read live data, list it under rewrite with seed: live"
	for _, c := range g.Manifest.Rewrite {
		if c.Live == refusal.Path {
			hint = fmt.Sprintf("name the copy's destination, $%s, instead; seed: live puts the live data there", c.Name)
		}
	}
	if refusal.Reason == legs.RefusedFlag {
		var paths []string
		for _, p := range g.Watched.Paths() {
			paths = append(paths, p.Path)
		}
		message += ", which could write a protected path: " + strings.Join(paths, ", ")
		hint = "take the flag out of the leg, or out of refuse_flags"
		if refusal.Flag == "--pin" {
			hint = "drop the flag, or rewrite every path that it writes and then set allow_flags: [--pin]"
		}
	}
	return reports.Refusal{
		Reason: reports.Reason(refusal.Reason), Leg: leg.Name, Argv: refusal.Argv, Line: leg.Line,
		Path: refusal.Path, Flag: refusal.Flag, Message: message, Hint: hint,
	}
}

// ExpectedRefusal judges a leg that must be refused, by the rules' answer alone. Such a leg never starts.
func ExpectedRefusal(leg *manifest.Leg, launch legs.Launch, err error) Observed {
	routing, refusal := Route(launch, err)
	o, actual := Observed{Declared: leg, Routing: routing}, "not refused: its route would be "+string(launch.Route)
	if refusal != nil {
		actual = refusal.Reason
	}
	if actual == leg.Expect.Refused {
		o.Passed = 1
	} else {
		o.Failures = []reports.Failure{{Check: "refused", Expected: leg.Expect.Refused, Actual: actual, Line: leg.Expect.RefusedLine}}
	}
	return o
}
