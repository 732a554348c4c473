package pinot

import "github.com/tablewire/tablewire/datatable"

// An Expression is an [Identifier], a [Function], a [Literal] or [Null].
type Expression interface{ expression() }

// An Identifier names a column.
type Identifier string

// A Function is a call, or an operator such as "AND", "EQUALS" or "IN".
type Function struct {
	Name     string
	Operands []Expression
}

// A Literal is a constant. Tell its type with a switch on Literal[int64],
// Literal[string] and so on.
type Literal[T Value] struct{ Value T }

// Value is the set of types that a [Literal] has. Integers of 8 and 16 bits become int32.
type Value interface {
	bool | int32 | int64 | float32 | float64 | string | []byte | datatable.Decimal |
		[]int32 | []int64 | []float32 | []float64 | []string
}

// Null is SQL's NULL.
type Null struct{}

func (Identifier) expression() {}
func (Function) expression()   {}
func (Literal[T]) expression() {}
func (Null) expression()       {}
