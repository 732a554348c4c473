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
package datatable
