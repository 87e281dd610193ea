package fence

import (
	"maps"
	"path/filepath"
	"sync"
)

// Services is what the warden and its listener share about the programs that run beside
// the legs. The zero value is ready, and safe for concurrent use.
type Services struct {
	// Log holds the connections that legs were denied for the sake of a service.
	Log Log
	// Own holds what the services themselves did, but for their writes.
	Own Log

	mu      sync.Mutex
	keepers map[int]string    // the service below each process
	ports   map[uint16]string // the service that has each TCP port
	faults  map[string]string // by service
	open    bool              // the running leg has asked for the host's network

	theirs, legs map[string]bool // the paths that services have written, and those of the running leg
}

func set[K comparable, V any](mu *sync.Mutex, m *map[K]V, key K, value V) {
	mu.Lock()
	defer mu.Unlock()
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func get[K comparable, V any](mu *sync.Mutex, m *map[K]V, key K) V {
	mu.Lock()
	defer mu.Unlock()
	return (*m)[key]
}

// SetKeeper says that all below a process is a service's, or with "" that it no longer is.
func (s *Services) SetKeeper(pid int, name string) { set(&s.mu, &s.keepers, pid, name) }

// Keeper names the service that a process keeps, if it keeps one.
func (s *Services) Keeper(pid int) string { return get(&s.mu, &s.keepers, pid) }

// SetPort notes that a service listens on a port.
func (s *Services) SetPort(port uint16, name string) { set(&s.mu, &s.ports, port, name) }

// Port names the service that listens on a port, if one does.
func (s *Services) Port(port uint16) string { return get(&s.mu, &s.ports, port) }

// SetFault says why a service cannot be trusted, even if it lives on.
func (s *Services) SetFault(name, why string) { set(&s.mu, &s.faults, name, why) }

// Fault returns what SetFault was told.
func (s *Services) Fault(name string) string { return get(&s.mu, &s.faults, name) }

// SetOpen says whether the next leg has asked for the host's network.
func (s *Services) SetOpen(open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = open
}

// Open returns what SetOpen was told.
func (s *Services) Open() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open
}

// Wrote notes who is about to change a path.
func (s *Services) Wrote(path string, service bool) {
	if service {
		set(&s.mu, &s.theirs, path, true)
	} else {
		set(&s.mu, &s.legs, path, true)
	}
}

// TakePaths lists the paths whose changes are not the last leg's. A service writes through
// descriptors that it opened long ago, so a path stays its own, except during
// a leg that changes it or a folder above it.
func (s *Services) TakePaths() (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path := range maps.Keys(s.theirs) {
		above := path
		for len(above) > 1 && !s.legs[above] {
			above = filepath.Dir(above)
		}
		if !s.legs[above] {
			paths = append(paths, path)
		}
	}
	s.legs = nil
	return paths
}
