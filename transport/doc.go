// Package transport serves a scheduler over TCP, TLS or a Unix socket, and has
// the matching client.
//
// Every message is a frame: a big-endian i32 length, then that many bytes. A
// request frame is decoded by a [Codec]; a response frame is one DataTable,
// which names its request in its metadata. Responses leave through writev
// straight from the builder's pages, and clients receive them into pages.
//
// Requests may be pipelined and are answered in any order, the highest priority
// first. A streamed answer is tables with a schema, then one without.
package transport
