package grpcstream

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tablewire/tablewire/internal/pb"
)

// pinotEnvelopeKeys, in lower case, are those that Pinot reads from a request's
// metadata. They stay out of the SQL, which Pinot may log: one is a credential.
var pinotEnvelopeKeys = []string{"requestid", "correlationid", "brokerid", "enabletrace", "enablestreaming", "payloadtype", "authorization"}

const (
	pinotFinalResultsKey = "serverReturnFinalResult"
	pinotMaxBytesKey     = "maxServerResponseSizeBytes"
)

// forPinot changes request to suit Pinot's own server, and returns it.
func forPinot(request *pb.ServerRequest, finalResults bool) *pb.ServerRequest {
	if _, stated := request.GetMetadata()[pinotFinalResultsKey]; finalResults && !stated {
		request.Metadata[pinotFinalResultsKey] = "true"
	}
	request.Segments = eachOnce(request.GetSegments()) // Pinot searches a segment as often as it is named
	setPinotOptions(request)
	return request
}

func eachOnce(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// setPinotOptions repeats request's options as SET statements ahead of its SQL.
// The query's own statements come later, and so win.
func setPinotOptions(request *pb.ServerRequest) {
	var statements strings.Builder
	options := request.GetMetadata()
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(pinotEnvelopeKeys, strings.ToLower(key)) {
			fmt.Fprintf(&statements, `SET "%s"='%s'; `, strings.ReplaceAll(key, `"`, `""`), strings.ReplaceAll(options[key], "'", "''"))
		}
	}
	// Before it parses, Pinot cuts off a trailing OPTION(...) by a pattern that
	// ignores quotes. This keeps a match from starting inside a value.
	if strings.Contains(statements.String(), "(") {
		statements.WriteString("/* ) */ ")
	}
	request.Sql = statements.String() + request.GetSql()
}
