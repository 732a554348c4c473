// Package grpcstream carries pages over gRPC without flattening them.
//
// [ServerOption] installs a codec that lets a [databuffer.Buffer] ride in a
// bytes field of any protobuf message; see [Message]. The bytes on the wire are
// ordinary protobuf, so stock clients work, and other services on the same
// server are not affected. [ServerTuning] and [DialTuning] suit large
// responses.
//
// [Service] uses that codec to serve a scheduler, under its own name and under
// Apache Pinot's. [Client] reads from either kind of server. [Exporter]
// streams any bytes from a method of your own, under a gate.
package grpcstream
