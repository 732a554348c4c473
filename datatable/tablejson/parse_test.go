package tablejson_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

func oneCell(columnType, cell string) string {
	return `{"schema":[{"name":"c","type":"` + columnType + `"}],` + "\n" + `"rows":[[null],` + "\n[" + cell + `]]}`
}

func TestParseTakesFilesAsPeopleSaveThem(t *testing.T) {
	databuffertest.CheckLeaks(t)
	want := mustParse(t, `{"schema":[{"name":"é","type":"STRING"},{"name":"n","type":"LONG"}],`+
		`"rows":[["😀\ufffd\\ud800",9007199254740993]],"metadata":{},"exceptions":{}}`)
	typed := "\r\n{\r\n\t\"rows\" : [ [ \"\\ud83d\\ude00\uFFFD\\\\ud800\" , 9007199254740993 ] ],\r\n" +
		"\t\"schema\": [ {\"type\": \"STRING\", \"name\": \"é\"}, {\"name\": \"n\", \"type\": \"LONG\"} ]\r\n}\r\n"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":          encoding.Nop,
		"UTF-8 with BOM": unicode.UTF8BOM,
		"UTF-16LE":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":       unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		file, err := saved.NewEncoder().String(typed)
		require.NoError(t, err)
		require.Equal(t, want, mustParse(t, file), name)
	}
	require.Equal(t, mustParse(t, `{"schema":null,"rows":[],"metadata":null,"exceptions":{}}`), mustParse(t, `{}`))
}

func TestParseNamesCauseAndPlace(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for document, want := range map[string]string{
		"\t\n":                                 "the input is empty",
		"{\n\"rows\":[],\n}":                   "line 3: not valid JSON: invalid character '}'",
		"{\n\"rows\":[":                        "line 2: not valid JSON: unexpected end",
		`{"rows":[[1,NaN]]}`:                   `near "{\"rows\":[[1,NaN]]}"`,
		"{“rows”: []}":                         "line 1: not valid JSON: invalid character '“' (U+201C)",
		"{}\n{}":                               "line 2: not valid JSON: invalid character '{' after top-level value",
		"[]":                                   "line 1: got an array, want an object",
		"null":                                 "line 1: got null, want an object",
		"{\n\"Rows\":[]}":                      `line 2: unknown key "Rows"; the keys are schema, rows, metadata, exceptions`,
		"{\"rows\":[],\n\"r\\u006fws\":[]}":    `line 2: the key "rows" appears twice`,
		`{"rows":[[1]]}`:                       "line 1: there are rows, but no schema",
		`{"rows":{}}`:                          "line 1: rows: got an object, want an array",
		`{"schema":7}`:                         "line 1: schema: got 7, want an array",
		`{"schema":[{"name":"a"}]}`:            `line 1: schema, column 0: the key "type" is missing`,
		`{"schema":[{"name":1,"type":"INT"}]}`: "line 1: schema, column 0: got 1, want a string",
		`{"schema":[],"rows":[[],1]}`:          "line 1: row 1: got 1, want an array",
		`{"metadata":[]}`:                      "line 1: metadata: got an array, want an object",
		`{"metadata":{"requestId":7}}`:         `line 1: metadata, key "requestId": got 7, want a string`,
		`{"metadata":{"requestId":"x"}}`:       `line 1: metadata, key "requestId": datatable: metadata requestId is a LONG`,
		`{"metadata":{"colour":"x"}}`:          `"colour" is not one of Pinot's metadata keys`,
		`{"exceptions":{"oops":"x"}}`:          `line 1: exceptions, key "oops": the key is not an error code`,
		`{"exceptions":{"1001":"x"}}`:          "outside 0 to 1000",
		`{"exceptions":{"1":"x","01":"y"}}`:    "code 1 appears twice",

		oneCell("TEXT", `1`):                         `line 1: schema, column 0: datatable: unknown column type "TEXT"`,
		oneCell("INT", ``):                           `line 3: datatable: row 1, column 0 ("c"): the row ended without this cell`,
		oneCell("INT", `1,2`):                        "line 3: row 1, column 1: an extra cell",
		oneCell("INT", `2147483648`):                 `line 3: row 1, column 0 ("c", INT): 2147483648 is out of range for a 32-bit integer`,
		oneCell("INT", `1.5`):                        "got 1.5, want an integer",
		oneCell("INT", `"\u001b"`):                   `got the string "\x1b", want an integer`,
		oneCell("LONG", `-9223372036854775809`):      "out of range for a 64-bit integer",
		oneCell("FLOAT", `1e39`):                     "out of range for a 32-bit float",
		oneCell("FLOAT", `0.01e-50`):                 "out of range for a 32-bit float",
		oneCell("DOUBLE", `-1e999`):                  "out of range for a 64-bit float",
		oneCell("DOUBLE", `"nan"`):                   `want a number, "NaN"`,
		oneCell("BOOLEAN", `1`):                      "want true or false",
		oneCell("STRING", "\"caf\xe9\""):             "line 3: byte 0xE9 is not valid UTF-8",
		"\uFEFF" + oneCell("STRING", "\"\xff\""):     "line 3: byte 0xFF is not valid UTF-8",
		oneCell("STRING", `"\ud83d!"`):               `line 3: \ud83d is half of a surrogate pair`,
		oneCell("STRING", `"\ude00\ud83d"`):          `line 3: \ude00 is half of a surrogate pair`,
		oneCell("BYTES", `"abc"`):                    "want a string of hex digits",
		oneCell("UUID", `"abc"`):                     "is not a UUID",
		oneCell("BIG_DECIMAL", `"1e99999"`):          "outside 16 bits",
		oneCell("MAP", `{"k":1,"k":2}`):              `the key "k" appears twice`,
		oneCell("OBJECT", `{"type":1}`):              `the key "bytes" is missing`,
		oneCell("OBJECT", `{"type":1,"bytes":""}`):   "an empty payload",
		oneCell("OBJECT", `{"type":"","bytes":"0"}`): "want an integer",
		oneCell("UNKNOWN", `0`):                      "got 0, want null",
		oneCell("INT_ARRAY", `1`):                    "got 1, want an array",
		oneCell("INT_ARRAY", `[1,null]`):             "element 1: got null, want an integer",
	} {
		buf, err := tablejson.Parse(strings.NewReader(document))
		require.ErrorContains(t, err, want, document)
		require.Nil(t, buf)
	}
}

func TestParseReportsAFailedRead(t *testing.T) {
	broken := errors.New("disk gone")
	_, err := tablejson.Parse(io.MultiReader(strings.NewReader("{}  "), iotest.ErrReader(broken)))
	require.ErrorIs(t, err, broken)
}
