package tabletest

import (
	"math"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// A LogicalColumn is a column with a logical type, with two values as a program
// writes them, and as a reader that knows no logical types must find them.
type LogicalColumn struct {
	datatable.Column
	// Plain holds each value's plain form in decimal.
	Plain [2]string

	values datatable.Vector
}

func logicalColumn[T datatable.Value](typ string, first, second T, plain ...string) LogicalColumn {
	logical, err := datatable.ParseLogical(typ)
	if err != nil {
		panic(err)
	}
	values := datatable.Values([]T{first, second, second}).WithNulls([]bool{false, false, true})
	return LogicalColumn{logical.Column(typ), [2]string(plain), values}
}

// LogicalColumns returns a column of every logical type, named after it. The last is NotNull.
func LogicalColumns() []LogicalColumn {
	early, late := time.Date(1969, 12, 31, 23, 59, 58, 0, time.UTC), time.Date(2024, 2, 29, 0, 0, 1, 123456789, time.UTC)
	widest, _ := datatable.ParseDecimal("-99999999999999999999999999999999999.999")
	wider, _ := datatable.ParseDecimal("1234567890123456789012345678901234567890123.45")
	return []LogicalColumn{
		logicalColumn("date", early, late, "-1", "19782"),
		logicalColumn("timestamp(s)", early, late, "-2", "1709164801"),
		logicalColumn("timestamp(ms)", early, late, "-2000", "1709164801123"),
		logicalColumn("timestamp(ms,UTC)", early, late, "-2000", "1709164801123"),
		logicalColumn("timestamp(us)", early, late, "-2000000", "1709164801123456"),
		logicalColumn("timestamp(us,Europe/Paris)", early, late, "-2000000", "1709164801123456"),
		logicalColumn("timestamp(ns)", early, late, "-2000000000", "1709164801123456789"),
		logicalColumn("timestamp(ns,+02:00)", early, late, "-2000000000", "1709164801123456789"),
		logicalColumn("time(s)", 0, 24*time.Hour, "0", "86400"),
		logicalColumn("time(ms)", 0, 24*time.Hour, "0", "86400000"),
		logicalColumn("time(us)", 0, 24*time.Hour, "0", "86400000000"),
		logicalColumn("time(ns)", 1, 24*time.Hour, "1", "86400000000000"),
		logicalColumn("duration(s)", -time.Hour, time.Second, "-3600", "1"),
		logicalColumn("duration(ms)", -time.Hour, time.Second, "-3600000", "1000"),
		logicalColumn("duration(us)", -time.Hour, time.Second, "-3600000000", "1000000"),
		logicalColumn[time.Duration]("duration(ns)", math.MinInt64, math.MaxInt64, "-9223372036854775808", "9223372036854775807"),
		logicalColumn("decimal(15,2)", datatable.NewDecimal128(-5, 2), datatable.NewDecimal128(15, 1), "-0.05", "1.50"),
		logicalColumn("decimal(38,3)", widest, datatable.Decimal{}, widest.String(), "0.000"),
		logicalColumn("decimal(65,2)", wider, datatable.Decimal{}, wider.String(), "0.00"),
		logicalColumn[int8]("int8", math.MinInt8, math.MaxInt8, "-128", "127"),
		logicalColumn[int16]("int16", math.MinInt16, math.MaxInt16, "-32768", "32767"),
		logicalColumn[uint8]("uint8", 0, math.MaxUint8, "0", "255"),
		logicalColumn[uint16]("uint16", 0, math.MaxUint16, "0", "65535"),
		logicalColumn[uint32]("uint32", 0, math.MaxUint32, "0", "4294967295"),
		logicalColumn[uint64]("uint64", 1<<63, math.MaxUint64, "9223372036854775808", "18446744073709551615"),
		{datatable.Column{Name: "not-null", Type: datatable.TypeInt, NotNull: true}, [2]string{"7", "7"}, datatable.Values([]int32{7, 7, 7})},
	}
}

// LogicalSchema returns the schema of [LogicalColumns].
func LogicalSchema() (schema datatable.Schema) {
	for _, c := range LogicalColumns() {
		schema = append(schema, c.Column)
	}
	return schema
}

// WriteLogical appends three rows of [LogicalColumns], the given number of times: each value, and then null where it can be.
func WriteLogical(b *datatable.Builder, times int) (err error) {
	var vectors []datatable.Vector
	for _, c := range LogicalColumns() {
		vectors = append(vectors, c.values)
	}
	for i := 0; i < times && err == nil; i++ {
		err = b.AppendColumns(vectors...)
	}
	return err
}
