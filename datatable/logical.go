package datatable

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Kind is a family of logical types.
type Kind uint8

// The kinds, each with the plain type that stores it.
const (
	KindDate      Kind = iota + 1 // INT: days since 1970-01-01
	KindTime                      // LONG: units since midnight, up to 24 hours
	KindTimestamp                 // LONG: units since 1970; milliseconds are a TIMESTAMP
	KindDuration                  // LONG: units
	KindDecimal                   // BIG_DECIMAL
	KindInt8                      // INT
	KindInt16                     // INT
	KindUint8                     // INT
	KindUint16                    // INT
	KindUint32                    // LONG
	KindUint64                    // BIG_DECIMAL of scale 0, so that no value turns negative
)

var kindNames = [...]string{
	KindDate: "date", KindTime: "time", KindTimestamp: "timestamp", KindDuration: "duration", KindDecimal: "decimal",
	KindInt8: "int8", KindInt16: "int16", KindUint8: "uint8", KindUint16: "uint16", KindUint32: "uint32", KindUint64: "uint64",
}

// A Logical type says what a column's plain values mean, such as days or
// microseconds. The zero value says nothing. A reader that does not know logical
// types, such as Pinot's, sees the plain values.
type Logical struct {
	Kind Kind
	// Precision and Scale are for a decimal: its digits in all, from 1 to 1,000, and those after the point.
	Precision, Scale int16
	// Unit is for a time, timestamp or duration: [time.Second], [time.Millisecond], [time.Microsecond] or [time.Nanosecond].
	Unit time.Duration
	// Zone is for a timestamp. If it is set, as to "UTC", each value is an instant,
	// and the name only says how to show it. If not, each is a reading of a wall clock.
	Zone string
}

const (
	maxPrecision = 1000
	maxZoneBytes = 64
)

var (
	units     = [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}
	unitNames = [...]string{"s", "ms", "us", "ns"}
)

// Column returns a column of this logical type, with the plain type that stores it.
func (l Logical) Column(name string) Column { return Column{Name: name, Type: l.storage(), Logical: l} }

func (l Logical) storage() Type {
	switch l.Kind {
	case KindDate, KindInt8, KindInt16, KindUint8, KindUint16:
		return TypeInt
	case KindDecimal, KindUint64:
		return TypeBigDecimal
	case KindTimestamp, KindTime, KindDuration, KindUint32:
		if l.Kind == KindTimestamp && l.Unit == time.Millisecond {
			return TypeTimestamp
		}
		return TypeLong
	default:
		return 0
	}
}

func (l Logical) combine(other Logical) (_ Logical, agree bool) {
	combined := cmp.Or(l, other)
	return combined, other == combined || other == Logical{}
}

// bounds returns the range of an INT's or a LONG's values, if that is less than the plain type's.
func (l Logical) bounds() (least, most int64, ok bool) {
	switch l.Kind {
	case KindInt8:
		return math.MinInt8, math.MaxInt8, true
	case KindInt16:
		return math.MinInt16, math.MaxInt16, true
	case KindUint8:
		return 0, math.MaxUint8, true
	case KindUint16:
		return 0, math.MaxUint16, true
	case KindUint32:
		return 0, math.MaxUint32, true
	case KindTime:
		return 0, int64(day / l.Unit), true
	default: // a time.Time holds what milliseconds can count, but not all that seconds can
		return math.MinInt64 / 1000, math.MaxInt64 / 1000, l.Kind == KindTimestamp && l.Unit == time.Second
	}
}

// check refuses a type that has a field out of range, or one that its kind does not use.
func (l Logical) check() error {
	timed := l.Kind == KindTime || l.Kind == KindTimestamp || l.Kind == KindDuration
	switch {
	case l.storage() == 0:
		return errors.New("it has no valid kind")
	case timed && !slices.Contains(units[:], l.Unit):
		return errors.New("its unit must be s, ms, us or ns")
	case l.Kind == KindDecimal && (l.Precision < 1 || l.Precision > maxPrecision || l.Scale < -maxPrecision || l.Scale > maxPrecision):
		return fmt.Errorf("its precision must be from 1 to %d, and its scale no further from 0", maxPrecision)
	case len(l.Zone) > maxZoneBytes || strings.ContainsFunc(l.Zone, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`(),"\`, r) }):
		return fmt.Errorf("its zone must be a name or an offset, of up to %d bytes", maxZoneBytes)
	case !timed && l.Unit != 0, l.Kind != KindTimestamp && l.Zone != "", l.Kind != KindDecimal && l.Precision|l.Scale != 0:
		return errors.New("it sets a field that its kind does not have")
	}
	return nil
}

// String returns the form that [ParseLogical] reads. That of the zero value is empty.
func (l Logical) String() string {
	if int(l.Kind) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", l.Kind)
	}
	name, unit := kindNames[l.Kind], l.Unit.String()
	if i := slices.Index(units[:], l.Unit); i >= 0 {
		unit = unitNames[i]
	}
	switch {
	case l.Kind == KindDecimal:
		return fmt.Sprintf("%s(%d,%d)", name, l.Precision, l.Scale)
	case l.Zone != "":
		return name + "(" + unit + "," + l.Zone + ")"
	case l.Unit != 0:
		return name + "(" + unit + ")"
	}
	return name
}

var errUnknownKind = errors.New("use date, time(us), timestamp(us), timestamp(us,UTC), duration(us), decimal(15,2), int8, int16, or uint8 to uint64")

// ParseLogical reads a logical type: date, time(us), timestamp(us),
// timestamp(us,UTC), duration(us), decimal(15,2), int8, int16, uint8, uint16,
// uint32 or uint64. The units are s, ms, us and ns.
func ParseLogical(text string) (Logical, error) {
	l, err := parseLogical(text)
	if err != nil {
		return Logical{}, fmt.Errorf("datatable: %.100q is not a logical type: %w", text, err)
	}
	return l, nil
}

func parseLogical(text string) (l Logical, _ error) {
	name, arguments, opened := strings.Cut(text, "(")
	kind := slices.Index(kindNames[:], name)
	if kind <= 0 {
		return l, errUnknownKind
	}
	arguments, closed := strings.CutSuffix(arguments, ")")
	first, second, _ := strings.Cut(arguments, ",")
	first, second = strings.TrimSpace(first), strings.TrimSpace(second)
	l.Kind = Kind(kind)
	switch unit := slices.Index(unitNames[:], first); {
	case opened != closed:
		return l, errors.New("a parenthesis is not closed")
	case l.Kind == KindDecimal:
		precision, precisionErr := strconv.ParseInt(first, 10, 16)
		scale, scaleErr := strconv.ParseInt(second, 10, 16)
		if precisionErr != nil || scaleErr != nil {
			return l, errors.New("it needs a precision and a scale, as in decimal(15,2)")
		}
		l.Precision, l.Scale = int16(precision), int16(scale)
	case unit >= 0:
		l.Unit, l.Zone = units[unit], second
	case opened:
		l.Unit = -1 // which check explains
	}
	return l, l.check()
}

// MarshalText implements [encoding.TextMarshaler].
func (l Logical) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseLogical]. No text is no logical type.
func (l *Logical) UnmarshalText(text []byte) (err error) {
	*l = Logical{}
	if len(text) > 0 {
		*l, err = ParseLogical(string(text))
	}
	return err
}
