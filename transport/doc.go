// Package transport serves a scheduler over TCP, TLS or a Unix socket, and has
// the matching client.
//
// Every message is a frame: a big-endian i32 length, then that many bytes. A
// request frame is decoded by a [Codec]; a response frame is one DataTable,
// which names its request in its metadata. Responses leave through writev
// straight from the builder's pages, and clients receive them into pages.
//
// Requests may be pipelined and are answered in any order, the highest priority first. A
// streamed answer is tables with a schema, then one without.
//
// Start with [Server] and [Client]. [Nodes] makes clients for package failover, and a
// [Codec] lets a server speak a format of your own.
//
// # Reading the code
//
// The server here only accepts connections and does TLS. Package internal/tcpconn has its
// framing, and internal/serve the life of a request. In the client, client.go chooses a
// connection: a shared one for each priority, or one for a stream alone. client_conn.go
// matches responses to requests by id.
package transport
