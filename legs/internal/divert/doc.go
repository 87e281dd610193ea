// Package divert leads the connections of a leg in a closed network namespace to
// sockets that legate serves from outside it.
//
// When a leg calls connect, the warden borrows the leg's socket and connects it to
// the gateway instead. That works for every address and port, needs no kernel
// module, and takes no port that one of the run's services might want. The
// namespace stays closed: a connection that is not diverted goes nowhere.
package divert
