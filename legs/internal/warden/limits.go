package warden

import (
	"fmt"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/meter"
	"github.com/legate-ci/legate/legs/internal/tree"
)

// newMeter returns the function that holds a leg's processes against its limits, or nil
// if it has none. It notes an excess in found. Readings are taken outside the
// fence, where the layers are in reach.
func (s *server) newMeter(limits meter.Limits, found *meter.Excess) (exceeded func(pids []int) bool) {
	if limits == (meter.Limits{}) {
		return nil
	}
	var root string
	if s.root >= 0 {
		root = fmt.Sprint("/proc/self/fd/", s.root)
	}
	outside := func(work func()) { _ = s.outside.begin(func() error { work(); return nil })() }
	var m *meter.Meter
	outside(func() { m = meter.New(limits, root, s.stored) })
	return func(pids []int) bool {
		outside(func() { *found = m.Read(pids) })
		return found.Limit != ""
	}
}

// stored measures all the files that legs can write.
func (s *server) stored() int64 {
	bytes := tree.Usage(append([]string{s.setup.Spec.Home}, s.setup.Spec.Writable...)...)
	if storer, ok := s.enforcer.(fence.Storer); ok {
		bytes += storer.Stored()
	}
	return bytes
}
