package param

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// ParseKind returns the kind that [Kind.String] names, in any case.
func ParseKind(name string) (Kind, error) {
	i := slices.Index(kindNames[:], strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("unknown type %.40q; use one of %s", name, strings.Join(kindNames[:], ", "))
	}
	return Kind(i), nil
}

// Parse reads a value of the given kind as [Value.String] writes it. The error does not repeat text.
func Parse(kind Kind, text string) (Value, error) {
	switch kind {
	case KindNull:
		if text != "" && !strings.EqualFold(text, "null") {
			return Value{}, fmt.Errorf("a %v has no value", kind)
		}
		return Null(), nil
	case KindBool:
		b, err := strconv.ParseBool(text)
		return parsed(Bool(b), err, "true or false")
	case KindInt:
		n, err := strconv.ParseInt(text, 10, 64)
		return parsed(Int(n), err, "a whole number that fits in 64 bits")
	case KindFloat:
		f, err := strconv.ParseFloat(text, 64)
		return parsed(Float(f), err, "a number, such as 1.5e3")
	case KindText:
		return parsed(Text(text), nil, "")
	case KindBytes:
		b, err := hex.DecodeString(text)
		return parsed(Bytes(b), err, "pairs of hexadecimal digits")
	case KindTime:
		t, err := time.Parse(time.RFC3339Nano, text)
		return parsed(Time(t), err, "a time with its zone, such as 2024-05-01T12:00:00Z")
	case KindDecimal:
		if len(text) > maxDecimalLength {
			return Value{}, errLongDecimal
		}
		d, err := datatable.ParseDecimal(text)
		return parsed(Decimal(d), err, "a decimal, such as 12.50")
	}
	return Value{}, fmt.Errorf("%v is not a type", kind)
}

func parsed(v Value, err error, want string) (Value, error) {
	if err != nil {
		return Value{}, fmt.Errorf("want %s", want)
	}
	if err := v.check(); err != nil {
		return Value{}, err
	}
	return v, nil
}

// String returns v without its kind: bytes in hexadecimal, and a time in RFC 3339. It is not quoted for SQL.
func (v Value) String() string {
	switch v.kind {
	case KindNull:
		return "null"
	case KindBool:
		return strconv.FormatBool(v.number != 0)
	case KindInt:
		return strconv.FormatInt(v.number, 10)
	case KindFloat:
		return strconv.FormatFloat(math.Float64frombits(uint64(v.number)), 'g', -1, 64)
	case KindBytes:
		return hex.EncodeToString([]byte(v.text))
	case KindTime:
		t, _ := v.Time()
		return t.Format(time.RFC3339Nano)
	default:
		return v.text
	}
}
