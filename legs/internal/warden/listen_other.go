//go:build !linux

package warden

// CanListen is false: only Linux has seccomp.
func CanListen() bool { return false }

func (s *server) listenForServices() error { return nil }

func hideKeeper() error { return nil }
