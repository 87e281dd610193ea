package judge

import (
	"fmt"
	"slices"
	"strings"
)

// LeftOver warns of the processes that were killed because they outlasted a leg's linger.
// Those of a leg that timed out were never waited for, and its failure says so.
func LeftOver(leg string, p *Process) (warnings []string) {
	if p.Killed == 0 || p.TimedOut {
		return nil
	}
	const most = 8
	names := slices.Compact(slices.Clone(p.KilledNames))
	if len(names) > most {
		names = append(names[:most], "others")
	}
	return []string{fmt.Sprintf("leg %q left processes running, which were killed before they finished: %s; wait for them, or raise linger (now %v)",
		leg, strings.Join(names, ", "), p.Command.Linger)}
}
