package datatable

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// A Type is the type of a column. [Value] lists the Go types that go with each.
type Type uint8

// The column types. The zero Type is invalid. Pinot releases up to 1.5 cannot
// read TypeUUID, TypeUUIDArray, TypeBytesArray or TypeBigDecimalArray.
const (
	TypeInt Type = iota + 1
	TypeLong
	TypeFloat
	TypeDouble
	TypeBoolean
	TypeTimestamp
	TypeString
	TypeJSON
	TypeBytes
	TypeUUID
	TypeBigDecimal
	TypeMap
	TypeObject
	TypeUnknown // every cell is null
	TypeIntArray
	TypeLongArray
	TypeFloatArray
	TypeDoubleArray
	TypeBooleanArray
	TypeTimestampArray
	TypeStringArray
	TypeBytesArray
	TypeUUIDArray
	TypeBigDecimalArray
)

var typeNames = [...]string{
	TypeInt: "INT", TypeLong: "LONG", TypeFloat: "FLOAT", TypeDouble: "DOUBLE",
	TypeBoolean: "BOOLEAN", TypeTimestamp: "TIMESTAMP", TypeString: "STRING", TypeJSON: "JSON",
	TypeBytes: "BYTES", TypeUUID: "UUID", TypeBigDecimal: "BIG_DECIMAL", TypeMap: "MAP",
	TypeObject: "OBJECT", TypeUnknown: "UNKNOWN",
	TypeIntArray: "INT_ARRAY", TypeLongArray: "LONG_ARRAY", TypeFloatArray: "FLOAT_ARRAY",
	TypeDoubleArray: "DOUBLE_ARRAY", TypeBooleanArray: "BOOLEAN_ARRAY",
	TypeTimestampArray: "TIMESTAMP_ARRAY", TypeStringArray: "STRING_ARRAY",
	TypeBytesArray: "BYTES_ARRAY", TypeUUIDArray: "UUID_ARRAY", TypeBigDecimalArray: "BIG_DECIMAL_ARRAY",
}

// ParseType returns the type with the given name on the wire, such as "INT_ARRAY".
func ParseType(name string) (Type, error) {
	if i := slices.Index(typeNames[:], name); i > 0 {
		return Type(i), nil
	}
	return 0, fmt.Errorf("datatable: unknown column type %.40q; use one of %s", name, strings.Join(typeNames[1:], ", "))
}

// String returns the type's name on the wire.
func (t Type) String() string {
	if !t.valid() {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return typeNames[t]
}

// MarshalText implements [encoding.TextMarshaler].
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseType].
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

func (t Type) valid() bool { return t > 0 && int(t) < len(typeNames) }

// plain returns the type whose Go values t also takes, or t itself.
func (t Type) plain() Type {
	switch t {
	case TypeTimestamp:
		return TypeLong
	case TypeTimestampArray:
		return TypeLongArray
	case TypeJSON:
		return TypeString
	default:
		return t
	}
}

func (t Type) slotSize() int {
	switch t.plain() {
	case TypeInt, TypeFloat, TypeBoolean, TypeString:
		return 4
	default:
		return 8
	}
}

// A Column describes one column of a table.
type Column struct {
	// Name may be empty, and need not be unique.
	Name string
	Type Type
	// Logical, if set, says what the values mean. Type must then be the one that
	// stores it, which [Logical.Column] fills in.
	Logical Logical
	// NotNull promises that no cell is null.
	NotNull bool
}

// String returns the column as fmt prints a struct, less the fields that are not set.
func (c Column) String() string {
	text := "{" + c.Name + " " + c.Type.String()
	if c.Logical.Kind != 0 {
		text += " " + c.Logical.String()
	}
	if c.NotNull {
		text += " not-null"
	}
	return text + "}"
}

// TypeName returns the column's logical type if it has one, and otherwise its plain type.
func (c Column) TypeName() string {
	if c.Logical.Kind != 0 {
		return c.Logical.String()
	}
	return c.Type.String()
}

// A Schema lists a table's columns in order.
type Schema []Column

// Index returns the position of the first column with the given name, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(c Column) bool { return c.Name == name })
}

// describe names a column for an error message.
func (s Schema) describe(column int) string {
	return fmt.Sprintf("column %d (%.80q)", column, s[column].Name)
}

// Combine returns the schema of rows of s and of other together. Their names and
// plain types must be equal. A column has the logical type that either gives it, and
// two different ones are an error. It is NotNull if both say so.
func (s Schema) Combine(other Schema) (Schema, error) {
	if len(s) != len(other) {
		return nil, fmt.Errorf("datatable: the schema changed from %d columns to %d", len(s), len(other))
	}
	combined := slices.Clone(s)
	for i, now := range other {
		was := s[i]
		logical, agree := was.Logical.combine(now.Logical)
		if was.Name != now.Name || was.Type != now.Type || !agree {
			return nil, fmt.Errorf("datatable: the schema changed in column %d, from %.80q %s to %.80q %s", i, was.Name, was.TypeName(), now.Name, now.TypeName())
		}
		combined[i].Logical, combined[i].NotNull = logical, was.NotNull && now.NotNull
	}
	return combined, nil
}

func (s Schema) encode() []byte {
	size := 4
	for _, c := range s {
		size += 8 + len(c.Name) + len(c.Type.String())
	}
	out := appendInt(make([]byte, 0, size), len(s))
	for _, c := range s {
		out = appendString(out, c.Name)
	}
	for _, c := range s {
		out = appendString(out, c.Type.String())
	}
	return out
}

func decodeSchema(p *parser) Schema {
	s := make(Schema, p.count(8+len("INT")))
	start := p.at
	text := string(p.borrow(p.end - start)) // which every name is a part of
	p.at = start
	next := func() string {
		if n := int(p.int32()); p.skip(n) {
			return text[p.at-start-n:][:n]
		}
		return ""
	}
	for i := range s {
		s[i].Name = next()
	}
	for i := range s {
		name := next()
		var err error
		s[i].Type, err = ParseType(name)
		if err != nil {
			p.failf("%s has the unknown type %.40q", s.describe(i), name)
			break
		}
	}
	return s
}

func appendInt(out []byte, n int) []byte { return binary.BigEndian.AppendUint32(out, uint32(n)) }

func appendString(out []byte, s string) []byte { return append(appendInt(out, len(s)), s...) }
