// Package databuffer holds large byte sequences in pooled 16 KiB pages, so that
// no array of the sequence's size ever exists.
//
// A [Writer] fills pages and hands them over as a [Buffer]: an immutable,
// reference-counted list of segments that can be sliced, joined and written to
// a socket without copying. An [Account] is charged for each page from the
// moment it is taken until its last holder lets go.
//
// # Ownership
//
// Every function that returns a *Buffer returns a new handle, which its
// receiver releases exactly once. Passing a handle to a function lends it,
// unless that function says that it takes ownership. A call that fails returns
// nothing to release.
//
// Methods whose name starts with Borrow return bytes that still belong to the pages. They
// must not be used after the handle is released.
//
// # Reading the code
//
// There are three layers, a file each. A block (block.go) is a counted page, or bytes of
// the caller's. A chain (chain.go) is a list of segments, each a window on a block. A
// Buffer (buffer.go) is one owner's handle on a chain. writer.go builds chains, and
// charge.go records who pays for each block.
package databuffer
