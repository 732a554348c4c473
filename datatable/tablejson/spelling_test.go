package tablejson_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable/tablejson"
)

func encodeSpelling(columnType, cell string) ([]byte, error) {
	table, err := tablejson.Parse(strings.NewReader(fmt.Sprintf(`{"schema":[{"name":"c","type":%q}],"rows":[[%s]]}`, columnType, cell)))
	if err != nil {
		return nil, err
	}
	defer table.Release()
	var encoded bytes.Buffer
	_, err = table.WriteTo(&encoded)
	return encoded.Bytes(), err
}

func TestSpellingDoesNotChangeTheBytes(t *testing.T) {
	for _, c := range []struct{ columnType, clean, saved string }{
		{"INT", `-70`, `-70.0`},
		{"LONG", `9223372036854775807`, `9223372036854775807.000`},
		{"TIMESTAMP_ARRAY", `[0,1700000000000]`, `[0.0, 1700000000000.0]`},
		{"MAP", `{"é":["😀</",{"é":"\"\\"},1.50]}`, `{"\u00e9": ["\ud83d\ude00\u003c\/", {"\u00E9": "\u0022\\"}, 1.50]}`},
	} {
		want, err := encodeSpelling(c.columnType, c.clean)
		require.NoError(t, err)
		got, err := encodeSpelling(c.columnType, c.saved)
		require.NoError(t, err)
		assert.Equal(t, want, got, c.saved)
	}
}

func TestIntegersAreNeverRounded(t *testing.T) {
	for _, cell := range []string{`7.01`, `7.0000000000000000001`, `7.0e1`, `7e-1`, `"7.0"`} {
		_, err := encodeSpelling("LONG", cell)
		assert.ErrorContains(t, err, "want an integer", cell)
	}
}
