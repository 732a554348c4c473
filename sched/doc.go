// Package sched runs query handlers by priority and returns their results as
// futures of paged buffers.
//
// A [Handler] writes rows into a [Result]. A [Runner], the built-in
// [Scheduler], gives it its turn under a [gate.Gate] and charges its pages to
// the request, from the first row until the last byte has been sent. The same
// handler serves callers in process and every transport, whole or streamed.
package sched
