package gate

import (
	"context"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
)

// Deploy runs the whole gate and, on a complete pass, installs in dir the very
// bytes that were gated. The report's Deployment is nil if it installed nothing.
// If it installed them the verdict is a pass, even if the report cannot be written.
func (g *Gate) Deploy(ctx context.Context, dir string, opts Options) *reports.Report {
	deploying := opts.internal()
	if dir == "" {
		return engine.Abort(g.loaded, deploying, problem.New("name it with --to", "deploy needs a folder"))
	}
	deploying.Target = config.Absolute(dir)
	return engine.Run(ctx, g.loaded, deploying)
}
