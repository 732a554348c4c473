package grpcstream

import "net"

// Listener wraps the listener that the gRPC server will serve, so that the
// service can limit connections, and close that of a reader that is stuck. The
// service's other calls on it first get one more write timeout to finish, unless
// a higher priority needs what the stuck one holds. When the server stops, it
// also closes the connections that are still in their handshake.
//
// It also lets the service charge requests to its [RequestBudget] while they arrive.
//
// Without it a stuck call still ends at the write timeout and frees its pool
// slot, but gRPC keeps its last message, which stays charged until the peer
// reads it or disconnects. And a peer that connects and says nothing holds up
// Stop and GracefulStop for gRPC's connection timeout, two minutes by default.
//
// The charge for arriving requests is an estimate, since gRPC shows nothing of a message
// until it is whole. It counts all that a connection reads past 64 KiB while it has calls
// that are receiving, other services' traffic included. If that does not fit, the newer
// half of the large calls end as Unavailable. Both this and a stuck reader can fail a
// connection's other calls, so give High requests a connection of their own.
func (s *Service) Listener(listener net.Listener) net.Listener {
	return s.conns.Watch(listener, &s.core.Roster, s.limits().WithDefaults())
}
