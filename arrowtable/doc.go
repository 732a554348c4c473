// Package arrowtable converts between tables and Apache Arrow's record batches.
//
// A handler that has batches answers with [Write] or [WriteAll]. A client that
// reads Arrow then gets those very buffers, and any other gets tables. A client
// that has a table turns it into batches with [Batches]. A [Writer] makes an Arrow
// IPC stream of either, and is what Flight, HTTP and the command send.
//
// Start reading at schema.go, which maps the types. The way to Arrow is
// batches.go and columns.go, and the way back is append.go and vectors.go.
package arrowtable
