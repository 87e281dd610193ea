// Package none is the fence that holds nothing. Other fences embed its types for
// the steps at which they have nothing to do.
package none

import (
	"fmt"
	"syscall"

	"github.com/legate-ci/legate/legs/internal/fence"
)

// OpenNetwork is the note of a fence that does not hold the network.
const OpenNetwork = "legs can reach the network and the host's daemon sockets"

// Fence is a [fence.Fence] that starts a plain warden.
type Fence struct{}

func (Fence) Name() string                      { return "none" }
func (Fence) Hints(fence.View, string) []string { return nil }
func (Fence) Probe(string) (bool, error)        { return true, nil }
func (Fence) Enforcer() fence.Enforcer          { return Enforcer{} }

func (Fence) Traits() fence.Traits {
	return fence.Traits{Notes: []string{"legs' writes really happen; one to a protected path is undone afterwards", OpenNetwork}}
}

func (Fence) Launch(warden fence.Launcher) (fence.Handover, error) {
	if _, err := warden.Start(&syscall.SysProcAttr{}); err != nil {
		return fence.Handover{}, fmt.Errorf("cannot start the process that supervises legs: %w", err)
	}
	return fence.Handover{}, nil
}

// Enforcer is a [fence.Enforcer] that does nothing.
type Enforcer struct{}

func (Enforcer) Isolate() error                                       { return nil }
func (Enforcer) Configure(fence.Spec, fence.Handover) error           { return nil }
func (Enforcer) Build() error                                         { return nil }
func (Enforcer) Enter() error                                         { return nil }
func (Enforcer) Confine(fence.View) error                             { return nil }
func (Enforcer) Describe() (int, []fence.Gap)                         { return -1, nil }
func (Enforcer) Collect(func(func() error) error) (fence.Seen, error) { return fence.Seen{}, nil }
func (Enforcer) Release(bool) error                                   { return nil }
