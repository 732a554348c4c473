// Package serve owns the life of a request, from its arrival until its last byte
// has left, in the same way for every transport.
//
// A [Server] has the settings, limits the connections, and drains them. A [Conn]
// limits and lists one peer's requests. A [Call] is one request: it passes the
// intake (intake.go, authenticate.go), goes to the scheduler (call.go), follows
// the scheduler's attempts at it (attempts.go), and has its outcome made into
// what the protocol wants (shape.go).
//
// A transport supplies only what differs, in one of two ways.
//
// If it gives each request a goroutine and blocking writes, as gRPC does, it
// implements [Stream] and calls [Server.Exchange]. The timing of writes, stalls,
// shedding and cutting off are then done here (sender.go). A client that
// wants another format than tables gets an [Encoder] (encoded.go).
//
// If many requests share its reader and writer, as in the TCP protocol, it
// implements [Link] and calls [Call.Start], which never waits.
package serve
