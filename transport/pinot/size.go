package pinot

import "github.com/tablewire/tablewire/datatable"

// The sizes of values in memory, in bytes, rounded up.
const (
	queryBytes     = 384
	joinBytes      = 96
	tableBytes     = 64
	optionBytes    = 80
	sliceBytes     = 24
	stringBytes    = 16
	interfaceBytes = 16
	decimalBytes   = 64
)

// RetainedBytes returns about how much memory q holds. A server charges that to its request budget.
func (q *Query) RetainedBytes() int64 {
	if q == nil {
		return 0
	}
	size := queryBytes + stringSize(q.BrokerID) + stringSize(q.CorrelationID) + sourceSize(q.Source) +
		sum(q.Segments, stringSize) + sum(q.OptionalSegments, stringSize) +
		sum(q.Select, expressionSize) + sum(q.GroupBy, expressionSize) + sum(q.OrderBy, expressionSize) +
		expressionSize(q.Filter) + expressionSize(q.Having)
	for _, t := range q.PhysicalTables {
		size += tableBytes + stringSize(t.Name) + sum(t.Segments, stringSize) + sum(t.OptionalSegments, stringSize)
	}
	for _, set := range q.GroupingSets {
		size += sliceBytes + 4*int64(len(set))
	}
	for _, hint := range q.Hints {
		size += expressionSize(hint.Original) + expressionSize(hint.Override)
	}
	for key, value := range q.Options {
		size += optionBytes + int64(len(key)+len(value))
	}
	return size
}

func sourceSize(s Source) int64 {
	size := stringSize(s.Table) + s.Subquery.RetainedBytes()
	if j := s.Join; j != nil {
		size += joinBytes + sourceSize(j.Left) + sourceSize(j.Right) + expressionSize(j.Condition)
	}
	return size
}

func expressionSize(e Expression) int64 {
	const list = interfaceBytes + sliceBytes
	switch e := e.(type) {
	case Identifier:
		return interfaceBytes + stringSize(string(e))
	case Function:
		return list + stringSize(e.Name) + sum(e.Operands, expressionSize)
	case Literal[string]:
		return interfaceBytes + stringSize(e.Value)
	case Literal[datatable.Decimal]:
		return interfaceBytes + decimalBytes // its digits are no longer than in the frame, which is the least that counts
	case Literal[[]byte]:
		return list + int64(len(e.Value))
	case Literal[[]int32]:
		return list + 4*int64(len(e.Value))
	case Literal[[]float32]:
		return list + 4*int64(len(e.Value))
	case Literal[[]int64]:
		return list + 8*int64(len(e.Value))
	case Literal[[]float64]:
		return list + 8*int64(len(e.Value))
	case Literal[[]string]:
		return list + sum(e.Value, stringSize)
	default:
		return interfaceBytes + 8
	}
}

func stringSize(s string) int64 { return stringBytes + int64(len(s)) }

func sum[T any](values []T, size func(T) int64) (total int64) {
	for _, v := range values {
		total += size(v)
	}
	return total
}
