package pinotsql

import (
	"fmt"

	"github.com/tablewire/tablewire/transport/pinot"
)

// unsupported names the first thing that makes q more than a plain selection.
func unsupported(q *pinot.Query) string {
	switch {
	case q.Explain:
		return "EXPLAIN"
	case q.Subquery != nil:
		return "a subquery"
	case q.Join != nil:
		return "a join"
	case len(q.PhysicalTables) > 0:
		return "a logical table"
	case q.Filter != nil:
		return "a filter"
	case len(q.GroupBy) > 0, len(q.GroupingSets) > 0:
		return "GROUP BY"
	case q.Having != nil:
		return "HAVING"
	case len(q.OrderBy) > 0:
		return "ORDER BY"
	case len(q.Select) == 0:
		return "no columns"
	}
	for _, e := range q.Select {
		switch e := e.(type) {
		case pinot.Identifier:
			if e == star && len(q.Select) > 1 {
				return "* beside other columns"
			}
		case pinot.Function:
			return fmt.Sprintf("the function %.40q", e.Name)
		default:
			return "a constant"
		}
	}
	return ""
}
