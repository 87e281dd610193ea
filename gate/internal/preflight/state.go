package preflight

import (
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
)

// State stops a run whose state the fence could not keep from the real files.
func State(m *manifest.Manifest, fence legs.Fence) error {
	if len(m.State) == 0 || fence.Traits().HasLayer {
		return nil
	}
	return problem.New("run under shadow; `legate doctor` says how to get it", "the fence is %s, which has no layer, so legs would really write their state", fence)
}
