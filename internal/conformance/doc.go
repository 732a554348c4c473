// Package conformance holds the tests that every transport must pass. Each is
// written once and run over all of them, on real sockets.
package conformance
