// Package httpserver answers queries over HTTP, as JSON, NDJSON, CSV or tables.
//
// A [Handler] takes a POST whose body is the query, and streams the result. It is
// encoded and compressed under the request's own permit, so an export cannot take
// the processors from an urgent request. A failure before the first byte is a
// status. After it the response is aborted, so a cut result never looks whole.
//
// Start reading at handler.go. request.go decodes a request, response.go encodes
// its result, and guard.go keeps other sites' web pages out.
package httpserver
