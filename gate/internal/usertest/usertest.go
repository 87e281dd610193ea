// Package usertest lets a test that root runs meet file permissions.
package usertest

import (
	"os"
	"syscall"
	"testing"
)

const ordinaryID = 12345

// Ordinary gives root up until the test ends. That holds for the whole process,
// so the test must not be parallel.
func Ordinary(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	if err := syscall.Seteuid(ordinaryID); err != nil {
		t.Skip("needs an ordinary user:", err)
	}
	t.Cleanup(func() {
		if err := syscall.Seteuid(0); err != nil {
			t.Fatal(err)
		}
	})
}
