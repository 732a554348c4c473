package pinotsql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

// A census counts what a query's segments hold.
type census struct {
	rows     int64
	segments int64           // that the query names
	held     map[string]bool // those of them that have rows; nil if segments play no part
}

func (h Handler) takeCensus(ctx context.Context, t table, segments []string, q *pinot.Query) (census, error) {
	c := census{segments: int64(len(segments))}
	sql := "SELECT count(*) " + t.from(segments)
	if t.segmentColumn != "" {
		c.held = make(map[string]bool)
		sql = fmt.Sprintf("SELECT count(*), CAST(%s AS TEXT) %s GROUP BY %[1]s", t.segment(), t.from(segments))
	} else if ordinary, err := h.isOrdinary(ctx, t); err != nil {
		return c, err
	} else if !ordinary { // a view may be costly or endless, so the count stops where the query does
		sql = fmt.Sprintf("SELECT count(*) FROM (SELECT 1 %s LIMIT %d)", t.from(segments), reach(q))
	}
	err := h.DB.EachRow(ctx, sql, func(row []any) error {
		c.rows += row[0].(int64)
		if c.held != nil {
			c.held[row[1].(string)] = true
		}
		return nil
	})
	return c, err
}

// isOrdinary reports whether t is neither a view nor a virtual table.
func (h Handler) isOrdinary(ctx context.Context, t table) (ordinary bool, _ error) {
	sql := "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 AND name = " + literal(t.name) + " COLLATE NOCASE"
	err := h.DB.EachRow(ctx, sql, func([]any) error {
		ordinary = true
		return nil
	})
	return ordinary, err
}

// reach returns the most rows that q reads.
func reach(q *pinot.Query) int64 {
	if q.Limit == 0 {
		return 0
	}
	return int64(q.Offset) + int64(q.Limit)
}

// missing returns an error if a required segment has no rows here, so that the broker knows its result is partial.
func (c census) missing(required []string) error {
	absent := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return c.held == nil || c.held[name] })
	if len(absent) == 0 {
		return nil
	}
	return datatable.Exception{Code: datatable.CodeSegmentsMissing, Message: fmt.Sprintf("this server lacks %d of the segments, such as %.200q", len(absent), absent[0])}
}

// report sets the statistics that a broker adds up.
func (c census) report(res *sched.Result, q *pinot.Query, columns int, took time.Duration) {
	scanned, processed := min(c.rows, reach(q)), c.segments
	if c.held != nil {
		processed = int64(len(c.held))
	}
	for key, value := range map[string]int64{
		"totalDocs":                   c.rows,
		"numDocsScanned":              scanned,
		"numEntriesScannedInFilter":   0,
		"numEntriesScannedPostFilter": scanned * int64(columns),
		"numSegmentsQueried":          c.segments,
		"numSegmentsProcessed":        processed,
		"numSegmentsMatched":          min(processed, scanned),
		"timeUsedMs":                  took.Milliseconds(),
	} {
		res.SetMetadata(key, strconv.FormatInt(value, 10))
	}
}
