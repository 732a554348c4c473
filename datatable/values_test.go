package datatable_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

func TestDecimalTextKeepsDigitsAndScale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := tabletest.Decimals.Draw(t, "decimal")
		got, err := datatable.ParseDecimal(want.String())
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
	for typed, want := range map[string]string{"+.50": "0.50", "1.": "1", "12e3": "1.2E+4", "0.0000001": "1E-7", "-0": "0"} {
		got, err := datatable.ParseDecimal(typed)
		require.NoError(t, err)
		require.Equal(t, want, got.String())
	}
	require.Equal(t, "0", datatable.Decimal{}.String())
}

func TestParseDecimalLimits(t *testing.T) {
	for _, bad := range []string{"", ".", "-", "1e", "e1", ".-5", "1.2.3", "1_0", "0x10", " 1", "NaN"} {
		_, err := datatable.ParseDecimal(bad)
		require.ErrorContains(t, err, "is not a decimal number", bad)
	}
	_, err := datatable.ParseDecimal("1e-32768")
	require.ErrorContains(t, err, "scale 32768")

	longest := "-" + strings.Repeat("7", 149_999) + ".7"
	_, err = datatable.ParseDecimal(longest)
	require.NoError(t, err)
	_, err = datatable.ParseDecimal(longest + "7")
	require.ErrorContains(t, err, "150001 digits, limit 150000")
}

func TestParseUUID(t *testing.T) {
	const text = "123e4567-e89b-12d3-a456-426614174000"
	u, err := datatable.ParseUUID(strings.ToUpper(text))
	require.NoError(t, err)
	require.Equal(t, text, u.String())
	for _, bad := range []string{"", text + "0", "g" + text[1:], strings.ReplaceAll(text, "-", "0")} {
		_, err := datatable.ParseUUID(bad)
		require.ErrorContains(t, err, "is not a UUID")
	}
}

func TestValuesMarshalAsTheirText(t *testing.T) {
	const text = `{"Type":"INT_ARRAY","ID":"123e4567-e89b-12d3-a456-426614174000","Price":"1.50"}`
	var record struct {
		Type  datatable.Type
		ID    datatable.UUID
		Price datatable.Decimal
	}
	require.NoError(t, json.Unmarshal([]byte(text), &record))
	require.Equal(t, datatable.TypeIntArray, record.Type)
	again, err := json.Marshal(record)
	require.NoError(t, err)
	require.JSONEq(t, text, string(again))
	require.ErrorContains(t, json.Unmarshal([]byte(`{"Type":"TEXT"}`), &record), "use one of INT, LONG,")
}
