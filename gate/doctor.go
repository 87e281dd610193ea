package gate

import (
	"context"
	"slices"

	"github.com/legate-ci/legate/gate/internal/doctor"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A Diagnosis is what [Doctor] found.
type Diagnosis struct {
	Fences   []FenceStatus // strongest first
	Controls []Control
	// CgroupLimits names the limits that get a cgroup as a hard ceiling. The others are only polled.
	CgroupLimits []string
}

// A FenceStatus says whether a fence works here.
type FenceStatus struct {
	Fence reports.Fence
	Works bool
	// Why not, and how to get it.
	Why, Cure string
}

// A Control is a gate that was made to go wrong, to show that a guard can fire.
type Control struct {
	Name  string
	Fence reports.Fence
	// Result is how the gate ended, such as "refused: breach, prevented".
	Result string
	// Before and After are readings of its live file.
	Before, After reports.Stamp
	// Held says that the guard did exactly what it must.
	Held bool
}

// Healthy reports whether every control held.
func (d *Diagnosis) Healthy() bool {
	return !slices.ContainsFunc(d.Controls, func(c Control) bool { return !c.Held })
}

// Doctor tries each fence and each guard, with real gates on scratch files.
func Doctor(ctx context.Context) (*Diagnosis, error) {
	statuses, controls, err := doctor.Examine(ctx)
	if statuses == nil {
		return nil, err
	}
	d := &Diagnosis{CgroupLimits: legs.CgroupLimits()}
	for _, status := range statuses {
		d.Fences = append(d.Fences, FenceStatus(status))
	}
	for _, control := range controls {
		d.Controls = append(d.Controls, Control(control))
	}
	return d, err
}
