// Package pinot reads the Thrift requests that Apache Pinot's brokers send, so
// that a server can stand in for one of Pinot's.
//
// Give [Codec] to a TCP server, or [DecodePayload] to a gRPC service. The
// handler then finds a [*Query] in the request's Body, and no text in its Query.
//
// Fields that this package does not know are skipped, as Thrift intends. A known field of
// the wrong type is an error, where Thrift would skip that too: a filter that went missing
// would give a wrong answer.
//
// To read the code, start at read_query.go, which has a function for each Thrift struct.
// reader.go wraps the Thrift library, and bounds depth and size.
package pinot
