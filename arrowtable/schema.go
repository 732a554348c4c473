package arrowtable

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablewire/tablewire/datatable"
)

// typeKey, in a field's metadata, names the column type that its text spells, so that the way back finds it.
const typeKey = "tablewire:type"

var (
	text   = arrow.BinaryTypes.String
	millis = &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}
)

// plainTypes lacks the types that are spelled as text.
var plainTypes = map[datatable.Type]arrow.DataType{
	datatable.TypeInt: arrow.PrimitiveTypes.Int32, datatable.TypeLong: arrow.PrimitiveTypes.Int64,
	datatable.TypeFloat: arrow.PrimitiveTypes.Float32, datatable.TypeDouble: arrow.PrimitiveTypes.Float64,
	datatable.TypeBoolean: arrow.FixedWidthTypes.Boolean, datatable.TypeTimestamp: millis,
	datatable.TypeString: text, datatable.TypeBytes: arrow.BinaryTypes.Binary, datatable.TypeUnknown: arrow.Null,
}

var spelledTypes = []datatable.Type{datatable.TypeJSON, datatable.TypeUUID, datatable.TypeBigDecimal, datatable.TypeMap, datatable.TypeObject}

// arrayOf gives the array type of each type that has one.
var arrayOf = map[datatable.Type]datatable.Type{
	datatable.TypeInt: datatable.TypeIntArray, datatable.TypeLong: datatable.TypeLongArray,
	datatable.TypeFloat: datatable.TypeFloatArray, datatable.TypeDouble: datatable.TypeDoubleArray,
	datatable.TypeBoolean: datatable.TypeBooleanArray, datatable.TypeTimestamp: datatable.TypeTimestampArray,
	datatable.TypeString: datatable.TypeStringArray, datatable.TypeBytes: datatable.TypeBytesArray,
	datatable.TypeUUID: datatable.TypeUUIDArray, datatable.TypeBigDecimal: datatable.TypeBigDecimalArray,
}

var simpleKinds = map[datatable.Kind]arrow.DataType{
	datatable.KindDate: arrow.FixedWidthTypes.Date32,
	datatable.KindInt8: arrow.PrimitiveTypes.Int8, datatable.KindInt16: arrow.PrimitiveTypes.Int16,
	datatable.KindUint8: arrow.PrimitiveTypes.Uint8, datatable.KindUint16: arrow.PrimitiveTypes.Uint16,
	datatable.KindUint32: arrow.PrimitiveTypes.Uint32, datatable.KindUint64: arrow.PrimitiveTypes.Uint64,
}

var timeUnits = map[time.Duration]arrow.TimeUnit{
	time.Second: arrow.Second, time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond,
}

const maxDigits128, maxDigits256 = 38, 76

// Schema returns the Arrow schema of a table's rows.
//
// Text is utf8, bytes are binary, an array is a list, and a plain TIMESTAMP is in
// milliseconds and UTC. A logical type is Arrow's of the same name. JSON, UUID, MAP,
// OBJECT, and a BIG_DECIMAL that has no precision of up to 76 digits, are utf8 too.
func Schema(schema datatable.Schema) *arrow.Schema {
	fields := make([]arrow.Field, len(schema))
	for i, c := range schema {
		fields[i] = fieldOf(c)
	}
	return arrow.NewSchema(fields, nil)
}

func fieldOf(c datatable.Column) arrow.Field {
	field := arrow.Field{Name: c.Name, Type: logicalType(c.Logical), Nullable: !c.NotNull || c.Type == datatable.TypeUnknown}
	if field.Type != nil {
		return field
	}
	element, isArray := keyOf(arrayOf, func(t datatable.Type) bool { return t == c.Type })
	switch {
	case isArray:
		field.Type = arrow.ListOfField(fieldOf(datatable.Column{Name: "item", Type: element}))
	case plainTypes[c.Type] != nil:
		field.Type = plainTypes[c.Type]
	default:
		field.Type, field.Metadata = text, arrow.NewMetadata([]string{typeKey}, []string{c.Type.String()})
	}
	return field
}

// logicalType returns nil if Arrow has none.
func logicalType(l datatable.Logical) arrow.DataType {
	switch unit := timeUnits[l.Unit]; {
	case l.Kind == datatable.KindTimestamp:
		return &arrow.TimestampType{Unit: unit, TimeZone: l.Zone}
	case l.Kind == datatable.KindDuration:
		return &arrow.DurationType{Unit: unit}
	case l.Kind == datatable.KindTime && l.Unit >= time.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	case l.Kind == datatable.KindTime:
		return &arrow.Time64Type{Unit: unit}
	case l.Kind == datatable.KindDecimal && l.Precision <= maxDigits128:
		return &arrow.Decimal128Type{Precision: int32(l.Precision), Scale: int32(l.Scale)}
	case l.Kind == datatable.KindDecimal && l.Precision <= maxDigits256:
		return &arrow.Decimal256Type{Precision: int32(l.Precision), Scale: int32(l.Scale)}
	default:
		return simpleKinds[l.Kind]
	}
}

// TableSchema returns the columns that hold a record batch's rows. It undoes [Schema].
//
// Dictionaries, run ends, extensions and the large and view forms have the column
// of their values. A type that no column holds, such as a struct, a map, a union, an
// interval or a list of other lists, becomes JSON.
func TableSchema(schema *arrow.Schema) datatable.Schema {
	columns := make(datatable.Schema, schema.NumFields())
	for i := range columns {
		field := schema.Field(i)
		columns[i] = columnOf(field)
		columns[i].Name, columns[i].NotNull = field.Name, !field.Nullable && columns[i].Type != datatable.TypeUnknown
	}
	return columns
}

// columnOf sets only the types.
func columnOf(field arrow.Field) datatable.Column {
	plain := func(t datatable.Type) datatable.Column { return datatable.Column{Type: t} }
	timed := func(kind datatable.Kind, unit arrow.TimeUnit, zone string) datatable.Column {
		return datatable.Logical{Kind: kind, Unit: unit.Multiplier(), Zone: zone}.Column("")
	}
	like := func(t arrow.DataType) datatable.Column {
		return columnOf(arrow.Field{Type: t, Metadata: field.Metadata})
	}
	switch t := field.Type.(type) {
	case *arrow.DictionaryType:
		return like(t.ValueType)
	case *arrow.RunEndEncodedType:
		return like(t.Encoded())
	case arrow.ExtensionType:
		return columnOf(arrow.Field{Type: t.StorageType(), Metadata: arrow.NewMetadata([]string{extensionKey}, []string{t.ExtensionName()})})
	case *arrow.TimestampType:
		if arrow.TypeEqual(t, millis) {
			return plain(datatable.TypeTimestamp)
		}
		return timed(datatable.KindTimestamp, t.Unit, t.TimeZone)
	case *arrow.DurationType:
		return timed(datatable.KindDuration, t.Unit, "")
	case *arrow.Time32Type:
		return timed(datatable.KindTime, t.Unit, "")
	case *arrow.Time64Type:
		return timed(datatable.KindTime, t.Unit, "")
	case *arrow.Date64Type:
		return like(arrow.FixedWidthTypes.Date32)
	case *arrow.Float16Type:
		return plain(datatable.TypeFloat)
	case arrow.DecimalType:
		return datatable.Logical{Kind: datatable.KindDecimal, Precision: int16(t.GetPrecision()), Scale: int16(t.GetScale())}.Column("")
	case *arrow.FixedSizeBinaryType:
		if name, _ := field.Metadata.GetValue(extensionKey); name == "arrow.uuid" && t.ByteWidth == len(datatable.UUID{}) {
			return plain(datatable.TypeUUID)
		}
		return plain(datatable.TypeBytes)
	case arrow.BinaryDataType:
		if t.IsUtf8() {
			return plain(spelledType(field.Metadata))
		}
		return plain(datatable.TypeBytes)
	case arrow.ListLikeType:
		if element := columnOf(t.ElemField()); element.Logical.Kind == 0 && arrayOf[element.Type] != 0 {
			return plain(arrayOf[element.Type])
		}
		return plain(datatable.TypeJSON)
	}
	same := func(t arrow.DataType) bool { return t.ID() == field.Type.ID() }
	if t, ok := keyOf(plainTypes, same); ok {
		return plain(t)
	}
	if kind, ok := keyOf(simpleKinds, same); ok {
		return datatable.Logical{Kind: kind}.Column("")
	}
	return plain(datatable.TypeJSON)
}

const extensionKey = "ARROW:extension:name"

func spelledType(metadata arrow.Metadata) datatable.Type {
	if name, _ := metadata.GetValue(extensionKey); name == "arrow.json" {
		return datatable.TypeJSON
	}
	name, _ := metadata.GetValue(typeKey)
	if i := slices.IndexFunc(spelledTypes, func(t datatable.Type) bool { return t.String() == name }); i >= 0 {
		return spelledTypes[i]
	}
	return datatable.TypeString
}

func keyOf[K comparable, V any](m map[K]V, matches func(V) bool) (key K, ok bool) {
	for key, value := range m {
		if matches(value) {
			return key, true
		}
	}
	return key, false
}
