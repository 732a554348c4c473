// Package grpcstream carries pages over gRPC without flattening them.
//
// [ServerOption] installs a codec that lets a [databuffer.Buffer] ride in a
// bytes field of any protobuf message; see [Message]. The bytes on the wire are
// ordinary protobuf, so stock clients work, and other services on the same
// server are not affected. [WritevOption] or [ServerTuning], and [DialTuning],
// suit large responses.
//
// [Service] uses that codec to serve a scheduler, under its own name and under Apache
// Pinot's. [Client] reads from either kind of server, and [Nodes] makes clients for
// package failover. [Exporter] streams any bytes from a method of your own, under a gate.
//
// To read the code, start at message.go and codec.go, which put pages on the wire.
// service.go and call.go hand each call to the serving core that all transports share, and
// status.go maps errors to gRPC statuses and back.
package grpcstream
