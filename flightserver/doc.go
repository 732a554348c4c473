// Package flightserver serves a scheduler to clients of Arrow Flight and Flight
// SQL, such as pyarrow, ADBC and JDBC.
//
// A [Service] registers on a gRPC server that was created with
// grpcstream.ServerOption. A query runs once, at DoGet, under the scheduler; its
// handler may build rows, or answer with record batches through arrowtable.Write.
// The server keeps nothing between calls, since a ticket or a prepared statement's
// handle holds the query itself. So any node can serve them, and they grant nothing.
//
// Start reading at doget.go, which is the way of the rows. The other calls run no
// query: info.go makes tickets, prepared.go handles, and catalog.go lists tables.
package flightserver
