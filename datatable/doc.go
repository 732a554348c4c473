// Package datatable writes and reads Apache Pinot's DataTable V4 in pages.
//
// A [Builder] takes rows, or whole columns, and writes them once, in wire
// order, into pooled pages. [Decode] checks a serialized table, whatever its
// segments, and [Read] then reads its cells in place. [WriteSlice] and [Scan]
// do the same for structs, and [ReadRows] reads a table of any schema.
//
// Numbers are big-endian, and a str is an i32 length followed by UTF-8:
//
//	header      version, rows, columns, then (start, length) of the next five
//	exceptions  count; per entry: code, str
//	dictionary  count; that many str, shared by all text columns
//	schema      count; every name; every type name
//	fixed       a 4- or 8-byte slot per cell, row after row;
//	            if any cell is null, (offset, length) of each column's bitmap
//	variable    the bytes that slots point to; the null bitmaps
//	metadata    length; count; per entry: key id, value
//	note        the [Logical] types, if any column has one
//
// The three sections that grow with the rows are written side by side, each in
// its own pages, and joined at the end without copying. Metadata comes after them and
// has no place in the header, so it can be replaced while the pages are shared.
//
// # Repeated strings
//
// Equal strings share a dictionary entry while looking for them pays. The values are the
// same either way, and only the size differs. Each column is judged about every 2,048
// lookups. If fewer than half were hits, and they saved under 6 bytes a lookup, its next
// 32,768 strings are stored without one. That pause doubles while trials keep failing, up
// to about 4 million. The empty string, and any over 64 bytes, is always looked up. The
// index starts afresh at 65,536 strings, and with each block.
//
// # Nulls
//
// A null cell holds a placeholder, and its row is in its column's bitmap. Look at the
// bitmap first, because Pinot's placeholders are not always valid. Only the fixed section's
// extra length shows that there are bitmaps. Pinot up to 1.5 lists them whenever null
// handling is on, with length 0 for a column without nulls. It may leave out the tag of a
// null MAP, or use the bitmap for it.
//
// Without the query option enableNullHandling=true, a broker shows placeholders as values.
// Pinot up to 1.5 then also writes a null aggregate or group key as a null OBJECT in a
// column of any type, which no reader can tell from a value.
//
// # Canonical bytes
//
// [Options.Canonical] follows the builder of Pinot's development branch, 1.6. The bytes can
// still differ from Pinot's in the order of metadata, exceptions and map entries, the
// spelling of a map's JSON, the form of a null map or UUID, and a list of bitmaps that are
// all empty.
package datatable
