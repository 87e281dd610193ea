package engine

import (
	"io"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/workspace"
)

// keepInputs has the step keep the input of the stubs that expect.inputs names.
func (l *legRun) keepInputs(step *workspace.Step) map[string]output.Content {
	inputs, writers := map[string]output.Content{}, map[string]io.Writer{}
	for _, check := range step.Expect.Inputs {
		if !check.Route {
			spool := l.spool()
			inputs[check.Name], writers[check.Name] = spool, spool
		}
	}
	step.Command.Inputs = writers
	return inputs
}
