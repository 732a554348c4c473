package conformance

import (
	"path"
	"slices"
	"testing"
)

// A capability is something that some transports lack by design.
type capability struct {
	lackedBy []string
	reason   string
}

var (
	wholeTables    = capability{encoding, "it always streams, and what it sends is not the handler's tables byte for byte"}
	requestMessage = capability{encoding, "a request is text and headers: it has no segments or payload type, and its keys lose their case"}
	ownClient      = capability{encoding, "this is the work of tablewire's own clients, and it is read with other people's"}
	notes          = capability{[]string{"flight"}, "an Arrow stream has no statistics, and a status has one error"}
	tableSchemas   = capability{[]string{"flight"}, "an Arrow stream has the schema of its first rows, in Arrow's own types, which package arrowtable tests"}
	connections    = capability{[]string{"http", "h2"}, "an http.Handler cannot see connections, which are its server's to limit"}
)

// has reports whether the transport that t is named after has c.
func has(t *testing.T, c capability) bool { return !slices.Contains(c.lackedBy, path.Base(t.Name())) }

func needs(t *testing.T, c capability) {
	t.Helper()
	if !has(t, c) {
		t.Skip(c.reason)
	}
}

// malformedKey returns a key whose unknown value has a request refused.
func malformedKey(t *testing.T) string {
	if has(t, requestMessage) {
		return "payloadType"
	}
	return "priority"
}
