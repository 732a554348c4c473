package httpserver

import (
	"io"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablecsv"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

// A Writer encodes the tables of one result. If it also has a method Release(),
// that is called when the request ends, however it ends.
type Writer interface {
	// Write adds the next table, which stays the caller's. The last has no schema, and only notes.
	// It should write as it goes, since a request gives way to others only at those writes.
	Write(table *datatable.Table) error
	// Close completes the result. It is not called after a failure.
	Close() error
}

// A Format is a way to encode results.
type Format struct {
	name, contentType string
	newWriter         func(w io.Writer, exact bool) Writer // nil for the tables as they are
	showsErrors       bool                                 // so a partial result can end well
}

// NewFormat returns a format that a request asks for by name, or by contentType in Accept. For Arrow:
//
//	httpserver.NewFormat("arrow", arrowtable.ContentType, arrowtable.NewWriter)
func NewFormat[W Writer](name, contentType string, newWriter func(io.Writer) W) Format {
	return Format{name: name, contentType: contentType, newWriter: func(w io.Writer, _ bool) Writer { return newWriter(w) }}
}

// builtInFormats begins with the default.
func builtInFormats() []Format {
	json := NewFormat("json", "application/json", tablejson.NewWriter)
	json.showsErrors = true
	return []Format{
		json,
		NewFormat("ndjson", "application/x-ndjson", tablejson.NewLineWriter),
		{name: "csv", contentType: "text/csv; charset=utf-8; header=present", newWriter: func(w io.Writer, exact bool) Writer {
			csv := tablecsv.NewWriter(w)
			csv.Exact = exact
			return csv
		}},
		{name: "datatable", contentType: "application/vnd.tablewire.datatable", showsErrors: true},
	}
}

func named(name string) func(Format) bool {
	return func(f Format) bool { return strings.EqualFold(f.name, name) }
}

func (h *Handler) chooseFormat(query url.Values, accept []string) (Format, error) {
	names, mediaTypes := make([]string, len(h.formats)), make([]string, len(h.formats))
	for i, f := range h.formats {
		names[i] = f.name
		mediaTypes[i], _, _ = strings.Cut(f.contentType, ";")
	}
	if !query.Has("format") {
		return h.formats[max(0, negotiate(accept, mediaTypes))], nil
	}
	i := slices.IndexFunc(h.formats, named(query.Get("format")))
	if i < 0 {
		return Format{}, badRequestf("the format is %.40q, not one of %s", query.Get("format"), strings.Join(names, ", "))
	}
	return h.formats[i], nil
}

// negotiate returns which of offers an Accept or Accept-Encoding header gives the most weight, or -1
// if it gives none any. Of equals, one that is named beats one under a wildcard, and then the earlier wins.
func negotiate(header, offers []string) int {
	weights := make(map[string]float64)
	for item := range strings.SplitSeq(strings.Join(header, ","), ",") {
		name, parameters, _ := mime.ParseMediaType(item) // a malformed item names nothing
		weights[name] = 1
		if q, ok := parameters["q"]; ok {
			weights[name], _ = strconv.ParseFloat(q, 64)
		}
	}
	best, bestWeight, bestRank := -1, 0.0, 0
	for i, offer := range offers {
		kind, _, _ := strings.Cut(offer, "/")
		for rank, name := range [...]string{strings.ToLower(offer), kind + "/*", "*/*"} {
			weight, ok := weights[name]
			if ok && (weight > bestWeight || weight == bestWeight && rank < bestRank) {
				best, bestWeight, bestRank = i, weight, rank
			}
			if ok {
				break
			}
		}
	}
	return best
}
