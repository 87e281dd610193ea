package warden

import (
	"fmt"
	"slices"

	"github.com/legate-ci/legate/legs/internal/cgroup"
	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/meter"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/tree"
)

// runLimited is [proc.Run] within a job's limits. Readings define them, and a cgroup, where one
// can be had, is the ceiling between readings. Both are worked from outside the fence.
func (s *server) runLimited(job Job, parent proc.Parent) (exit proc.Exit, found meter.Excess, err error) {
	if job.Limits == (meter.Limits{}) {
		exit, err = proc.Run(job.Command, parent)
		return exit, found, err
	}
	var root string
	if s.root >= 0 {
		root = fmt.Sprint("/proc/self/fd/", s.root)
	}
	outside := func(work func()) { _ = s.outside.do(func() error { work(); return nil }) }
	var m *meter.Meter
	var group *cgroup.Group
	outside(func() {
		m = meter.New(job.Limits, root, s.stored)
		if group = job.Site.New(job.Limits.Ceilings()); group != nil {
			parent.Start = group.Start
			s.onMemoryFile(func() { group.SetMemory(m.CeilingWithFiles()) })
		}
	})
	parent.Exceeded = func(pids []int) bool {
		outside(func() {
			if found = m.Read(pids); found.Limit == "" && group != nil {
				found = job.Limits.AtCeiling(group.Hit())
				group.MakeRoom()
			}
		})
		return found.Limit != ""
	}
	if exit, err = proc.Run(job.Command, parent); exit.Cause != proc.OverLimit {
		parent.Exceeded(nil) // what it did since the last reading
	}
	if group != nil {
		s.onMemoryFile(nil)
		if left := s.outside.do(group.Remove); err == nil && exit.Survivors == 0 {
			err = left
		}
	}
	return exit, found, err
}

// onMemoryFile has first called before a leg writes a file that is kept in memory. Behind
// a fence that cannot tell when, that is at once, if the leg has such a place to write.
func (s *server) onMemoryFile(first func()) {
	if watcher, ok := s.enforcer.(fence.MemoryWatcher); ok {
		watcher.OnMemoryFile(first)
	} else if first != nil && slices.ContainsFunc(s.writable(), tree.InMemory) {
		first()
	}
}

func (s *server) writable() []string {
	return append([]string{s.setup.Spec.Home}, s.setup.Spec.Writable...)
}

// stored measures all the files that legs can write.
func (s *server) stored() int64 {
	bytes := tree.Usage(s.writable()...)
	if storer, ok := s.enforcer.(fence.Storer); ok {
		bytes += storer.Stored()
	}
	return bytes
}
