//go:build !linux

package tree

// InMemory is not known here.
func InMemory(string) bool { return false }
