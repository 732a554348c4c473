// Package grpcserve is what tablewire's gRPC services need and gRPC does not offer.
//
// [Connections] matches calls with their sockets, through a watched listener, so that a
// stuck reader can be cut off. [Conn.Receive] bounds a request's time and memory while it
// arrives. [Conn.Write] lends pages to gRPC, and waits to get them back.
//
// Packages grpcstream and flightserver use it. To read the code, start at write.go,
// lease.go and outflow.go for responses, or at receive.go and inflow.go for requests.
package grpcserve
