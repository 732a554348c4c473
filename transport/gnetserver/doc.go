// Package gnetserver serves the protocol of package transport with gnet's event
// loops reading, so that an idle connection costs no goroutine. It has no TLS,
// and does not run on Windows.
//
// Use it for very many connections that are mostly idle. Otherwise transport.Server is
// simpler.
//
// Only the reading is gnet's. Its writes copy whatever the kernel refuses, without limit,
// so responses go through a duplicate of the descriptor, with writev, on a goroutine that
// lasts while there is something to write. Its acceptor stops when descriptors run out, so
// connections come from a [net.Listener]. A connection uses two descriptors while it is
// busy, and one while it is idle.
//
// To read the code, start at engine.go, which runs the loops. conn.go handles one
// connection's events, and socket.go holds its descriptors.
package gnetserver
