// Package cgroup puts a hard ceiling on a leg's memory and tasks, where Linux has
// delegated a cgroup to legate. [Claim] finds the place, in legate's own process, and
// [Site.New] makes one leg's [Group] there, in the warden.
//
// Groups are made only beneath the cgroup that legate was started in, so the host's
// limits still hold. Whatever cannot be had is done without, and is no error.
package cgroup

// A Site is where groups can be made: a cgroup's folder for each controller, or "" for
// one that is not to be had. The zero value is nowhere.
type Site struct {
	Memory, Pids string
	Unified      bool // version 2, in which the two folders are one
	// Vacated says that legate's processes have moved to a leaf, since a
	// cgroup of version 2 cannot both hold processes and hand controllers down.
	Vacated bool
}

// Ceilings are what a group may hold: bytes, and processes with their threads. Zero is no ceiling.
type Ceilings struct{ Memory, Tasks int64 }

// A Bound is a limit on memory that holds for legate itself, such as a container's.
type Bound struct {
	Limit   int64
	dir     string
	unified bool
}
