package pinot

import "github.com/apache/thrift/lib/go/thrift"

// The field ids here and in read_expression.go are those of Pinot's
// request.thrift and query.thrift.

const defaultLimit = 10

// instanceRequest sets id as soon as it is read, so that a later error can be answered.
func (r *reader) instanceRequest(id *int64) (query *Query) {
	var envelope Envelope
	for field := range r.fields("InstanceRequest", 1, 2) {
		switch field {
		case 1:
			*id = r.i64()
		case 2:
			query = r.brokerRequest()
		case 3:
			envelope.Segments = r.strings()
		case 4:
			envelope.Trace = r.bool()
		case 5:
			envelope.BrokerID = r.string()
		case 6:
			envelope.OptionalSegments = r.strings()
		case 7:
			envelope.CorrelationID = r.string()
		case 8:
			envelope.PhysicalTables = list(r, thrift.STRUCT, r.physicalTable)
		}
	}
	if query != nil {
		query.Envelope = envelope
	}
	return query
}

func (r *reader) physicalTable() (table PhysicalTable) {
	for field := range r.fields("TableSegmentsInfo", 1, 2) {
		switch field {
		case 1:
			table.Name = r.string()
		case 2:
			table.Segments = r.strings()
		case 3:
			table.OptionalSegments = r.strings()
		}
	}
	return table
}

// brokerRequest leaves out querySource, which only repeats the table's name.
func (r *reader) brokerRequest() (query *Query) {
	for field := range r.fields("BrokerRequest", 17) {
		if field == 17 {
			query = r.query()
		}
	}
	return query
}

func (r *reader) query() *Query {
	q := &Query{Limit: defaultLimit}
	for field := range r.fields("PinotQuery") {
		switch field {
		case 2:
			q.Source = r.source()
		case 3:
			q.Select = r.expressions()
		case 4:
			q.Filter = r.expression()
		case 5:
			q.GroupBy = r.expressions()
		case 6:
			q.OrderBy = r.expressions()
		case 7:
			q.Having = r.expression()
		case 8:
			q.Limit = r.rowCount("limit")
		case 9:
			q.Offset = r.rowCount("offset")
		case 11:
			q.Options = make(map[string]string)
			for key, value := range entries(r, thrift.STRING, r.string) {
				q.Options[key] = value
			}
		case 12:
			q.Explain = r.bool()
		case 13:
			for original, override := range entries(r, thrift.STRUCT, r.expression) {
				q.Hints = append(q.Hints, Hint{original, override})
			}
		case 14:
			q.GroupingSets = list(r, thrift.LIST, r.i32s)
		}
	}
	return q
}

func (r *reader) rowCount(what string) int {
	n := r.i32()
	if n < 0 {
		r.failf("the %s is %d, and cannot be negative", what, n)
	}
	return int(n)
}

func (r *reader) source() (source Source) {
	for field := range r.fields("DataSource") {
		switch field {
		case 1:
			source.Table = r.string()
		case 2:
			source.Subquery = r.query()
		case 3:
			source.Join = r.join()
		}
	}
	return source
}

func (r *reader) join() *Join {
	join := new(Join)
	for field := range r.fields("Join", 1, 2, 3) {
		switch field {
		case 1:
			join.Type = JoinType(r.i32())
			if join.Type < InnerJoin || join.Type > FullJoin {
				r.failf("unknown join type %d", join.Type)
			}
		case 2:
			join.Left = r.source()
		case 3:
			join.Right = r.source()
		case 4:
			join.Condition = r.expression()
		}
	}
	return join
}
