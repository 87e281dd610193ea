package main_test

import (
	"debug/buildinfo"
	"debug/elf"
	"runtime"
	"slices"
	"testing"
)

func TestBinaryIsStatic(t *testing.T) {
	info, err := buildinfo.ReadFile(legateBinary(t))
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "linux" || slices.Contains(info.Settings, withRace) {
		t.Skip("only a Linux binary without the race detector can be static")
	}
	binary, err := elf.Open(legateBinary(t))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic loader")
	}
}
