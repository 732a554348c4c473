// Package tablejson converts between tables and their JSON form. [Writer] writes the form,
// [Parse] reads it, and [LineWriter] writes the rows alone as NDJSON. The form is:
//
//	{
//	  "schema": [{"name":"id","type":"INT"},{"name":"tags","type":"STRING_ARRAY"}],
//	  "rows": [[1,["a"]],[null,[]]],
//	  "metadata": {"requestId":"7"},
//	  "exceptions": {"200":"message"}
//	}
//
// The schema of a metadata-only table is null. Any cell may be null, and is otherwise:
//
//	INT, LONG, TIMESTAMP  an integer, which may need all 64 bits; 7.0 is read as 7
//	FLOAT, DOUBLE         a number, or "NaN", "Infinity" or "-Infinity"
//	BOOLEAN               true or false
//	STRING, JSON          a string
//	BYTES                 a string of hex digits
//	UUID, BIG_DECIMAL     a string, as in [datatable.ParseUUID] and [datatable.ParseDecimal]
//	MAP                   an object
//	OBJECT                {"type":tag,"bytes":"hex"}
//	arrays                an array of the above, without nulls
//
// A column may also have "logical", in the form of [datatable.ParseLogical], and
// "notNull": true. Its cells are then the values that it means:
//
//	date             "2024-02-29"
//	timestamp        "2024-02-29T12:00:00.000001", with a Z if it has a zone
//	time, duration   "12:00:00.000001"
//	decimal          a string with no exponent
//	integers         an integer
//
// A timestamp with no offset is read as UTC. Only a column with a zone takes another offset.
//
// A stream's schema is written with its first block. If a later block lacks a
// "notNull" of that one's, the key "nullable" follows the rows, and lists those columns by number.
package tablejson
