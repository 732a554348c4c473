package tablejson_test

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tablewire/tablewire/datatable/tablejson"
)

var namesItsPlace = regexp.MustCompile(`^tablejson: (line \d+: |the input is empty)`)

// FuzzParse checks that a document is refused with its line, or gives a table
// that holds what encoding/json finds in it, and whose own JSON gives the same bytes.
func FuzzParse(f *testing.F) {
	for _, v := range loadVectors(f) {
		if len(v.text) < 4096 {
			f.Add(v.text)
		}
	}
	for columnType, cell := range map[string]string{
		"INT": "-7.0", "FLOAT": "1e-3", "DOUBLE_ARRAY": `["NaN",-0]`, "STRING": `"\ud83d\ude00\n"`, "BYTES": `"Ab"`,
		"BIG_DECIMAL": `"1.50E+3"`, "MAP": `{"k":[1, {"\u0041":null}]}`, "OBJECT": `{"type":1,"bytes":"00"}`,
	} {
		f.Add([]byte(oneCell(columnType, cell)))
	}
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, document []byte) {
		buf, err := tablejson.Parse(bytes.NewReader(document))
		if err != nil {
			require.Nil(t, buf)
			require.Regexp(t, namesItsPlace, err.Error())
			return
		}
		wire := buf.Bytes()
		written := render(t, buf)
		require.True(t, bytes.Equal(wire, mustParse(t, string(written))), "%.2000s gives other bytes", written)

		document, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), document)
		require.NoError(t, err)
		want, got := readPlainly(t, document), readPlainly(t, written)
		require.Equal(t, want.Schema, got.Schema)
		require.Len(t, got.Metadata, len(want.Metadata))
		require.Len(t, got.Exceptions, len(want.Exceptions))
		require.Len(t, got.Rows, len(want.Rows))
		for row, cells := range want.Rows {
			require.Len(t, got.Rows[row], len(cells))
			for i, cell := range cells {
				element := strings.TrimSuffix(want.Schema[i].Type, "_ARRAY")
				require.Equal(t, valueOf(cell, element), valueOf(got.Rows[row][i], element), "row %d, column %d", row, i)
			}
		}
	})
}

// valueOf drops the differences of spelling that the form allows.
func valueOf(cell any, columnType string) any {
	switch v := cell.(type) {
	case []any:
		for i := range v {
			v[i] = valueOf(v[i], columnType)
		}
	case map[string]any:
		for key := range v {
			v[key] = valueOf(v[key], columnType)
		}
	case json.Number:
		switch columnType {
		case "MAP":
		case "FLOAT":
			number, _ := strconv.ParseFloat(string(v), 32)
			return strconv.FormatFloat(number, 'x', -1, 32)
		case "DOUBLE":
			number, _ := v.Float64()
			return strconv.FormatFloat(number, 'x', -1, 64)
		default:
			return exactly(string(v))
		}
	case string:
		switch columnType {
		case "BYTES", "UUID", "OBJECT":
			return strings.ToLower(v)
		case "BIG_DECIMAL":
			return exactly(v)
		}
	}
	return cell
}

func exactly(number string) string {
	if value, ok := new(big.Rat).SetString(number); ok {
		return value.Num().Text(16) + "/" + value.Denom().Text(16)
	}
	return "not a number: " + number
}
