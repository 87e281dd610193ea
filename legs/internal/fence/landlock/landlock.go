// Package landlock is the fence that denies every write outside a list of paths.
//
// The kernel does not say when it denies one, and it has no hold on a file's
// mode, owner, times or extended attributes.
package landlock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/fence/none"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// Fence is the [fence.Fence] named landlock.
type Fence struct{ none.Fence }

func (Fence) Name() string             { return "landlock" }
func (Fence) Enforcer() fence.Enforcer { return &enforcer{} }

func (Fence) Traits() fence.Traits {
	return fence.Traits{
		HoldsContent: true,
		Notes: []string{
			"writes outside the sandbox are denied, and such attempts are not seen",
			"changes of mode, owner and times are not denied, and are undone on protected paths only",
			none.OpenNetwork,
		},
		Cure: "landlock needs Linux 6.2 or later, with landlock in the lsm= boot parameter and its system calls allowed; gVisor has none",
	}
}

func (Fence) Hints(_ fence.View, stderr string) []string {
	if !slices.ContainsFunc([]string{"permission denied", "eacces", "cross-device link"}, func(sign string) bool { return strings.Contains(strings.ToLower(stderr), sign) }) {
		return nil
	}
	return []string{"landlock denied any writes outside the sandbox: write under $SANDBOX, add the path to rewrite or writable, or run under shadow"}
}

func (Fence) Probe(scratch string) (bool, error) {
	return true, proc.OnThrowawayThread(func() error { return confine(nil, scratch) })
}

type enforcer struct {
	none.Enforcer
	spec fence.Spec
}

func (e *enforcer) Configure(spec fence.Spec, _ fence.Handover) error {
	e.spec = spec
	return nil
}

func (e *enforcer) Enter() error {
	return confine(append(slices.Clip(e.spec.Writable), e.spec.Home), e.spec.Scratch)
}

// confine lets the calling thread write only under the allowed paths. It proves
// that by trying a write in the scratch folder, unless that is allowed too.
func confine(allowed []string, scratch string) error {
	if err := restrict(allowed); err != nil {
		return err
	}
	if slices.ContainsFunc(allowed, func(dir string) bool { return files.Within(scratch, dir) }) {
		return nil
	}
	probe := filepath.Join(scratch, "landlock-probe")
	err := os.WriteFile(probe, nil, 0o600)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("a trial write proved nothing: %w", err)
	}
	return fmt.Errorf("a trial write to %s was not denied", probe)
}
