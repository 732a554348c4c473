// Package sched runs query handlers by priority and returns their results as
// futures of paged buffers.
//
// A [Handler] writes rows into a [Result]. A [Runner], the built-in [Scheduler], gives it
// its turn under a [gate.Gate] and charges its pages to the request, from the first row
// until the last byte has been sent. The same handler serves callers in process and every
// transport, whole or streamed.
//
// Make a Runner with [New]. Then give it to a server, such as transport.Server, or call
// [Runner.SubmitResponse] or [Runner.Process] yourself. A server's [Intake] authenticates
// requests and limits what they may ask for. [Retryable] and [NeverRan] tell a caller
// whether to send a failed request again.
//
// # Reading the code
//
// Follow one request. runner.go submits it to the gate. task.go calls the handler once it
// is granted, and settles the [Future]. result.go collects what the handler writes,
// stream.go hands blocks to a [Sink], and finish.go makes the final table. errors.go says
// how errors travel in tables.
package sched
