package manifest

import (
	"cmp"
	"slices"
	"time"
)

// A World is what a command finds around it. The manifest has one, and each
// leg has its own, which already holds what it takes from the manifest's.
type World struct {
	User   string // a name or a number; "" for the caller
	Limits Limits
	Stubs  []Stub

	// HTTP reports whether `http` is set, even to no routes: a request that
	// matches none then fails the leg.
	HTTP   bool
	Routes []Route // the first that matches answers
}

// Limits bound what a leg may use. Zero means that there is no limit.
type Limits struct {
	Memory, Disk int64 // bytes
	Processes    int64
	Line         int
}

// Stub is a command that is recorded and not run.
type Stub struct {
	Name  string     // a file name, without a slash
	Rules []StubRule // never empty; the first that matches answers
	Line  int
}

// StubRule is a stub's answer to some of its calls.
type StubRule struct {
	// Args is a pattern, as for the shell's `case`, on the call's arguments
	// joined by spaces. It is expanded with the leg. Nil matches every call.
	Args           *string
	Exit           int
	Stdout, Stderr string // as typed
	Line           int
}

// Route is the answer to the HTTP requests that match a method and a URL.
type Route struct {
	Name    string  // "METHOD URL" with its variables as typed, so a report may show it
	Method  string  // in upper case, or "*"
	URL     string  // a glob that starts with http:// or https://
	Replies []Reply // never empty; taken in turn, and the last repeats
	Line    int
}

// Reply is one answer of a route.
type Reply struct {
	Status  int
	Headers []Var
	Delay   time.Duration
	Body    string // as typed, or the encoded value of `json`
	File    string // absolute; it holds the body if it is not ""
	Real    bool   // the real server answers; only Delay is set beside it
}

// Service is a real program that runs for as long as a sandbox lives. Its
// commands are legs without expectations, and are expanded as legs are.
type Service struct {
	Name    string
	Run     Leg
	Ready   *Leg          // nil if the service counts as ready once started
	Timeout time.Duration // for Ready to succeed
	Line    int
}

// with returns the world that a leg finds when it lays own over w, key by key.
func (w World) with(own World) World {
	return World{
		User: cmp.Or(own.User, w.User),
		Limits: Limits{
			Memory:    cmp.Or(own.Limits.Memory, w.Limits.Memory),
			Disk:      cmp.Or(own.Limits.Disk, w.Limits.Disk),
			Processes: cmp.Or(own.Limits.Processes, w.Limits.Processes),
			Line:      cmp.Or(own.Limits.Line, w.Limits.Line),
		},
		Stubs:  replaced(w.Stubs, own.Stubs, func(s Stub) string { return s.Name }),
		HTTP:   w.HTTP || own.HTTP,
		Routes: replaced(w.Routes, own.Routes, func(r Route) string { return r.Name }),
	}
}

// replaced returns base with each entry of own in the place of its namesake.
// The rest of own comes first, so that a leg's route wins over a wider one.
func replaced[T any](base, own []T, key func(T) string) []T {
	if len(own) == 0 {
		return base
	}
	places := make(map[string]int, len(base))
	for i, entry := range base {
		places[key(entry)] = i
	}
	base = slices.Clone(base)
	var added []T
	for _, entry := range own {
		if i, ok := places[key(entry)]; ok {
			base[i] = entry
		} else {
			added = append(added, entry)
		}
	}
	return append(added, base...)
}
