package datatable

// PretendRows makes b count n rows that it does not hold, so that a test
// reaches the format's limits without filling gigabytes.
func (b *Builder) PretendRows(n int) { b.rows = n }

// EncodeDecimal is the general encoding, which the quick one must equal.
func EncodeDecimal(d Decimal) []byte { return d.appendTo(nil) }
