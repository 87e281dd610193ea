package fence

import "sync/atomic"

// A MemoryWatcher is an [Enforcer] that can tell when a leg is about to write a file
// that is kept in memory, such as one on tmpfs.
type MemoryWatcher interface {
	// OnMemoryFile has first called once, outside the fence, before the next such write. nil cancels that.
	OnMemoryFile(first func())
}

// MemoryFiles is a [MemoryWatcher] for an enforcer to embed.
type MemoryFiles struct{ first atomic.Pointer[func()] }

// OnMemoryFile implements [MemoryWatcher].
func (m *MemoryFiles) OnMemoryFile(first func()) { m.first.Store(&first) }

// BeforeWrite is told of each write. It asks inMemory only while someone wants to know.
func (m *MemoryFiles) BeforeWrite(inMemory func() bool) {
	if first := m.first.Load(); first != nil && *first != nil && inMemory() {
		(*first)()
		m.first.CompareAndSwap(first, nil)
	}
}

// A Storer is an [Enforcer] that lets legs write more than their sandbox and the writable paths.
type Storer interface {
	// Stored is how many bytes that takes. Only its growth during one leg has a meaning.
	Stored() int64
}
