//go:build !linux

package cgroup

import "syscall"

// Only Linux has cgroups. These stand for what is documented there.

type Group struct{}

func Claim() (Site, func())      { return Site{}, func() {} }
func Find() Site                 { return Site{} }
func Bounds(int64) []Bound       { return nil }
func (Bound) Used() int64        { return 0 }
func (Site) New(Ceilings) *Group { return nil }
func (Site) Sweep()              {}
func (Site) Restore()            {}

func (*Group) Start(_ *syscall.SysProcAttr, start func() error) error { return start() }
func (*Group) Admits() bool                                           { return false }
func (*Group) SetMemory(int64)                                        {}
func (*Group) MakeRoom()                                              {}
func (*Group) Hit() Ceilings                                          { return Ceilings{} }
func (*Group) Remove() error                                          { return nil }
