package flightserver

import (
	"context"
	"runtime/debug"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/tablewire/tablewire/sched"
)

// The members of GetSqlInfo's union that are used.
const stringValue, boolValue, int32Value arrow.UnionTypeCode = 0, 1, 3

// sqlInfo lists what is asked for and known, or all if nothing is asked for.
func sqlInfo(asked []uint32) *listing {
	return &listing{schema_ref.SqlInfo, func(_ context.Context, _ *sched.Request, b *array.RecordBuilder) error {
		r := infoRows{asked, b}
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_NAME, stringValue, "tablewire")
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_VERSION, stringValue, version())
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_ARROW_VERSION, stringValue, arrow.PkgVersion)
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_READ_ONLY, boolValue, true)
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_SQL, boolValue, true)
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT, boolValue, false)
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION, int32Value, int32(flight.SqlSupportedTransaction_SQL_SUPPORTED_TRANSACTION_NONE))
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_CANCEL, boolValue, false)
		addInfo(r, flight.SqlInfo_FLIGHT_SQL_SERVER_BULK_INGESTION, boolValue, false)
		addInfo(r, flight.SqlInfo_SQL_IDENTIFIER_QUOTE_CHAR, stringValue, `"`)
		addInfo(r, flight.SqlInfo_SQL_TRANSACTIONS_SUPPORTED, boolValue, false)
		return nil
	}}
}

type infoRows struct {
	asked   []uint32
	builder *array.RecordBuilder
}

func addInfo[T string | bool | int32](r infoRows, name flight.SqlInfo, member arrow.UnionTypeCode, value T) {
	if len(r.asked) > 0 && !slices.Contains(r.asked, uint32(name)) {
		return
	}
	r.builder.Field(0).(*array.Uint32Builder).Append(uint32(name))
	values := r.builder.Field(1).(*array.DenseUnionBuilder)
	values.Append(member)
	values.Child(int(member)).(interface{ Append(T) }).Append(value)
}

// version is that of the program that embeds the service.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "unknown"
}
