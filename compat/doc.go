// Package compat keeps schedulers and callers that were written for byte slices
// working while they move to paged buffers.
//
// A scheduler may have SubmitResponse, which gives a future of a
// [databuffer.Buffer], or the deprecated Submit, which gives a future of a
// []byte. [New] supplies whichever is missing. A slice becomes a buffer without
// a copy; a buffer becomes a slice with exactly one.
//
// A type that embeds a [sched.Runner] or [Base] and declares its own Submit can also go
// straight to a server, which detects the override when it starts.
//
// New code does not need this package. The adapters are in scheduler.go, and steps.go has
// the byte-slice forms of a [sched.Runner]'s steps.
package compat
