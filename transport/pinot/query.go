package pinot

// A Query is a broker's request, as a tree. It shares no memory with the frame.
type Query struct {
	// Envelope is empty in a subquery.
	Envelope

	// Source is the FROM clause.
	Source
	// Select holds the one Identifier "*" for SELECT *. An alias is the function
	// "as", and SELECT DISTINCT is the function "distinct".
	Select []Expression
	// Filter is the WHERE clause, or nil.
	Filter  Expression
	GroupBy []Expression
	// GroupingSets holds positions in GroupBy.
	GroupingSets [][]int32
	// Having is nil if there is no such clause.
	Having Expression
	// OrderBy wraps each key in the function "asc" or "desc".
	OrderBy []Expression
	// Limit is 10 if the broker sent none. Zero asks for no rows. Neither it nor Offset is negative.
	Limit, Offset int
	// Explain asks for the plan in place of the rows.
	Explain bool
	// Hints offer cheaper equivalents of expressions, and may be ignored.
	Hints []Hint
	// Options holds every query option as it was sent, such as "enableNullHandling".
	Options map[string]string
}

// An Envelope says who asks, and which segments to search. What the broker left out is zero.
type Envelope struct {
	BrokerID string
	// CorrelationID is the name that the user knows the query by.
	CorrelationID string
	Trace         bool
	Segments      []string
	// OptionalSegments may be missing without that being an error.
	OptionalSegments []string
	// PhysicalTables takes the place of the segments when the table is a logical one.
	PhysicalTables []PhysicalTable
}

// A PhysicalTable is one part of a logical table.
type PhysicalTable struct {
	Name                       string
	Segments, OptionalSegments []string
}

// A Source is where rows come from.
type Source struct {
	// Table ends in _OFFLINE or _REALTIME when a broker sent it.
	Table    string
	Subquery *Query
	Join     *Join
}

// A Join combines two sources.
type Join struct {
	Type        JoinType
	Left, Right Source
	// Condition may be nil.
	Condition Expression
}

// A JoinType says which unmatched rows a [Join] keeps.
type JoinType int32

// The join types.
const (
	InnerJoin JoinType = iota
	LeftJoin
	RightJoin
	FullJoin
)

// A Hint says that Override has the same value as Original.
type Hint struct{ Original, Override Expression }
