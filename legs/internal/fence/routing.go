package fence

// A Router is an [Enforcer] that can lead a leg's connections to legate's routes.
type Router interface {
	// Gateway returns the sockets that [Spec.Gateway] asks for: one that listens
	// for legs' diverted connections, with [Spec.Services] another for those of
	// services, and then those to which DNS queries come.
	Gateway() []int
	// Route says what becomes of connections from now on.
	Route(Routing)
}

// Routing says which connections are for legate's routes.
type Routing struct {
	Services bool  // it holds for services, and not for legs
	Divert   bool  // those to any address but loopback
	Ports    []int // those to these ports on loopback
}
