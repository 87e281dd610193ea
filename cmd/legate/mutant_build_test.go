//go:build mutants || bench

package main_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// build writes the overlay that disables the guard. If the guard's test is one of
// this package's, it also builds the binary for it.
func (m mutant) build(t *testing.T) (overlay, binary string) {
	dir := t.TempDir()
	mutated := dir + "/mutated"
	overlay, binary = dir+"/overlay.json", dir+"/legate"
	path, pathErr := filepath.Abs("../../" + m.file)
	source, readErr := os.ReadFile(path)
	replacements, jsonErr := json.Marshal(map[string]map[string]string{"Replace": {path: mutated}})
	if err := errors.Join(pathErr, readErr, jsonErr, os.WriteFile(overlay, replacements, 0o644),
		os.WriteFile(mutated, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o644)); err != nil {
		t.Fatal(err)
	}
	if m.test.drivesTheBinary() {
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", binary)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("the mutant does not build: %v\n%s", err, out)
		}
	}
	return overlay, binary
}

func (s suspect) drivesTheBinary() bool { return s.pkg == "./cmd/legate" }
