// Package registry lists the fences. Every other list of them is made from this one.
package registry

import (
	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/fence/landlock"
	"github.com/legate-ci/legate/legs/internal/fence/none"
	"github.com/legate-ci/legate/legs/internal/fence/seccomp"
	"github.com/legate-ci/legate/legs/internal/fence/shadow"
)

// All returns the fences, strongest first.
func All() []fence.Fence {
	return []fence.Fence{
		shadow.Fence{},
		seccomp.Fence{},
		landlock.Fence{},
		none.Fence{},
	}
}

// Named returns the fence with that name. If there is none, it returns false and
// the fence that holds nothing.
func Named(name string) (fence.Fence, bool) {
	for _, f := range All() {
		if f.Name() == name {
			return f, true
		}
	}
	return none.Fence{}, false
}
