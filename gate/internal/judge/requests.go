package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// maxUnroutedFailures bounds the failures of a leg that crawls many hosts. Its effects list more.
const maxUnroutedFailures = 10

// AddRequests adds what a process did on the network to its result. A URL may hold
// a secret, so a request goes by its route's name, or by its bare host.
func AddRequests(result *legs.Result, record *web.Record) {
	add := func(kind reports.EffectKind, target string, blocked bool, count int) {
		i := slices.IndexFunc(result.Effects, func(e legs.Effect) bool {
			return e.Kind == string(kind) && e.Target == target && e.Blocked == blocked
		})
		if i < 0 {
			i, result.Effects = len(result.Effects), append(result.Effects, legs.Effect{Kind: string(kind), Target: target, Blocked: blocked})
		}
		result.Effects[i].Count += count
	}
	for _, e := range record.Routed.Entries {
		add(reports.EffectRequest, e.Value, false, e.Count)
	}
	for _, e := range record.Unrouted.Entries {
		add(reports.EffectRequest, e.Value.Host, true, e.Count)
	}
	for _, e := range record.Connections.Entries {
		add(reports.EffectConnection, e.Value, true, e.Count)
	}
	result.EffectsOmitted += record.Routed.Omitted + record.Unrouted.Omitted + record.Connections.Omitted
	for _, e := range record.Differences.Entries {
		result.Differences = append(result.Differences, legs.Difference{Message: e.Value.Message})
	}
}

// Unrouted fails the leg on the given line for its requests that matched no route,
// whatever the script made of their refusal.
func Unrouted(record *web.Record, line int) (failures []reports.Failure) {
	strays := record.Unrouted.Entries
	for _, e := range strays[:min(len(strays), maxUnroutedFailures)] {
		message := fmt.Sprintf("a request to %s could not be read as HTTP/1.1, and was not sent", e.Value.Host)
		if e.Value.Scheme != "" {
			message = fmt.Sprintf("no route matches its %s to %s://%s, which was not sent; add one under http (--show-diff prints the URL)",
				cmp.Or(e.Value.Method, "connection"), e.Value.Scheme, e.Value.Host)
		}
		failures = append(failures, reports.Failure{Check: "http", Line: line, Message: message})
	}
	return failures
}
