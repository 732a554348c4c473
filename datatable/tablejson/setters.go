package tablejson

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timetext"
)

type builder = datatable.Builder

// A setter sets the builder's next cell from a value that is not null.
type setter func(*builder, node) error

var (
	parseUUID    = parseText(datatable.ParseUUID)
	parseDecimal = parseText(datatable.ParseDecimal)
)

var plainSetters = [...]setter{
	datatable.TypeInt:        setting((*builder).Int, parseInt),
	datatable.TypeLong:       setting((*builder).Long, parseLong),
	datatable.TypeFloat:      setting((*builder).Float, parseFloat),
	datatable.TypeDouble:     setting((*builder).Double, parseDouble),
	datatable.TypeBoolean:    setting((*builder).Bool, parseBool),
	datatable.TypeTimestamp:  setting((*builder).Long, parseLong),
	datatable.TypeString:     setting((*builder).String, parseString),
	datatable.TypeJSON:       setting((*builder).String, parseString),
	datatable.TypeBytes:      setting((*builder).Bytes, parseHex),
	datatable.TypeUUID:       setting((*builder).UUID, parseUUID),
	datatable.TypeBigDecimal: setting((*builder).Decimal, parseDecimal),
	datatable.TypeMap:        setting((*builder).Map, parseMap),
	datatable.TypeObject:     setting((*builder).Object, parseObject),
	datatable.TypeUnknown:    func(_ *builder, n node) error { return n.mismatch("null") },

	datatable.TypeIntArray:        setting((*builder).IntArray, parseArray(parseInt)),
	datatable.TypeLongArray:       setting((*builder).LongArray, parseArray(parseLong)),
	datatable.TypeFloatArray:      setting((*builder).FloatArray, parseArray(parseFloat)),
	datatable.TypeDoubleArray:     setting((*builder).DoubleArray, parseArray(parseDouble)),
	datatable.TypeBooleanArray:    setting((*builder).BoolArray, parseArray(parseBool)),
	datatable.TypeTimestampArray:  setting((*builder).LongArray, parseArray(parseLong)),
	datatable.TypeStringArray:     setting((*builder).StringArray, parseArray(parseString)),
	datatable.TypeBytesArray:      setting((*builder).BytesArray, parseArray(parseHex)),
	datatable.TypeUUIDArray:       setting((*builder).UUIDArray, parseArray(parseUUID)),
	datatable.TypeBigDecimalArray: setting((*builder).DecimalArray, parseArray(parseDecimal)),
}

func setterOf(c datatable.Column) setter {
	switch l := c.Logical; l.Kind {
	case datatable.KindDate, datatable.KindTimestamp:
		return setting((*builder).Timestamp, func(n node) (time.Time, error) { return parseTimestamp(n, l) })
	case datatable.KindTime, datatable.KindDuration:
		return setting((*builder).Long, func(n node) (int64, error) { return parseClock(n, l) })
	case datatable.KindUint64:
		return setting((*builder).Uint64, parseUint64)
	default:
		return plainSetters[c.Type]
	}
}

func setting[T datatable.Value](set func(*builder, T), parse func(node) (T, error)) setter {
	return func(b *builder, n node) error {
		v, err := parse(n)
		if err == nil {
			set(b, v)
		}
		return err
	}
}

func parseArray[E any](parse func(node) (E, error)) func(node) ([]E, error) {
	return func(n node) (elements []E, err error) {
		if !n.startsWith("[") {
			return nil, n.mismatch("an array")
		}
		for i, child := range n.elements() {
			element, err := parse(child)
			if err != nil {
				return nil, fmt.Errorf("element %d: %w", i, err)
			}
			elements = append(elements, element)
		}
		return elements, nil
	}
}

// parseTimestamp refuses what the builder would round or drop.
func parseTimestamp(n node, l datatable.Logical) (time.Time, error) {
	unit, want := l.Unit, "a time such as 2006-01-02T15:04:05Z, no finer than the column's unit"
	if l.Kind == datatable.KindDate {
		unit, want = 24*time.Hour, "a date such as 2006-01-02"
	}
	text, _ := parseString(n)
	t, ok := timetext.ParseSQL(text)
	if _, offset := t.Zone(); ok && offset != 0 && l.Zone == "" {
		return t, n.mismatch("no offset, since the column has no zone")
	}
	if !ok || !t.Truncate(unit).Equal(t) {
		return t, n.mismatch(want)
	}
	return t, nil
}

func parseClock(n node, l datatable.Logical) (int64, error) {
	text, _ := parseString(n)
	ticks, ok := timetext.ParseClock(text, l.Unit)
	if !ok {
		return 0, n.mismatch("a time such as 15:04:05, no finer than the column's unit")
	}
	return ticks, nil
}

func parseUint64(n node) (uint64, error) {
	whole, fraction, _ := strings.Cut(string(n.text()), ".")
	v, err := strconv.ParseUint(whole, 10, 64)
	if err != nil || strings.TrimLeft(fraction, "0") != "" {
		return 0, n.mismatch("an integer from 0 to 18446744073709551615")
	}
	return v, nil
}
