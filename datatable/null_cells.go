package datatable

// A placeholder is what a column's slot holds for a null.
type placeholder uint8

const (
	noPlaceholder placeholder = iota // the cell cannot be null, or is null in its slot and not in the bitmap
	zero32
	zero64
	emptyString
	emptyValue
	zeroDecimal
	zeroUUID
)

func placeholderOf(c Column) placeholder {
	if c.NotNull {
		return noPlaceholder
	}
	switch c.Type.plain() {
	case TypeInt, TypeFloat, TypeBoolean:
		return zero32
	case TypeLong, TypeDouble:
		return zero64
	case TypeString:
		return emptyString
	case TypeBigDecimal:
		return zeroDecimal
	case TypeUUID:
		return zeroUUID
	case TypeMap, TypeObject, TypeUnknown:
		return noPlaceholder
	default:
		return emptyValue
	}
}

// Null sets a cell of any type to null.
func (b *Builder) Null() {
	rule := b.rule()
	if uint(rule.column) >= uint(len(b.nulls)) || rule.placeholder == noPlaceholder || b.rows >= b.nulls[rule.column].until {
		b.nullSlowly(rule)
		return
	}
	b.nullBytes += b.nulls[rule.column].add(b.rows)
	switch rule.placeholder {
	case zero64:
		b.store64(0)
	case zero32:
		b.store32(0)
	case emptyString:
		b.store32(b.internEmpty(b.at))
	case emptyValue:
		b.storeRef(0)
	case zeroDecimal:
		b.setZeros(minDecimalSize)
	default:
		b.setZeros(len(UUID{}))
	}
}

// nullSlowly is for a bitmap that must grow, and for cells that have none.
func (b *Builder) nullSlowly(rule *cellRule) {
	switch {
	case rule.notNull:
		b.failCell(b.at, errNotNull)
	case b.expected() == 0:
		b.refuse(TypeUnknown)
	case rule.placeholder != noPlaceholder:
		b.extendNulls(rule.column)
		b.Null()
	case b.err == nil:
		b.storeRef(0)
		b.putUint32(&b.variable, nullObjectTag)
	}
}

func (b *Builder) extendNulls(column int32) {
	if b.nulls == nil {
		b.nulls = make([]nullWriter, len(b.schema))
	}
	if b.nullBytes == 0 {
		b.nullBytes = 8 * len(b.schema) // the trailer
	}
	b.nullBytes += b.nulls[column].extend(b.rows)
}

// setZeros sets a cell to n zero bytes, up to 16.
func (b *Builder) setZeros(n int) {
	var zeros UUID
	if spare := b.variable.BorrowSpare(); len(spare) >= len(zeros) {
		*(*UUID)(spare) = zeros
		b.storeRef(n)
		b.variable.Advance(n)
	} else {
		b.setBytes(b.expected(), zeros[:n])
	}
}
