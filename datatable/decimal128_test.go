package datatable_test

import (
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

func TestDecimal128AgreesWithBigInt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		digits := new(big.Int).Lsh(big.NewInt(1), rapid.UintRange(0, 126).Draw(t, "bits"))
		digits.Add(digits, big.NewInt(rapid.Int64Range(-1e18, 1e18).Draw(t, "offset")))
		if rapid.Bool().Draw(t, "negative") {
			digits.Neg(digits)
		}
		large := datatable.Decimal{Unscaled: digits, Scale: rapid.Int16Range(-3, 45).Draw(t, "scale")}
		small, ok := large.Decimal128()
		require.True(t, ok)
		require.Equal(t, large.String(), small.Decimal().String())
		require.Equal(t, large.PlainString(), small.String())
		parsed, err := datatable.ParseDecimal128(large.String())
		require.NoError(t, err)
		require.Equal(t, small, parsed)

		b := datatable.NewBuilder(context.Background(), schemaOf(datatable.TypeBigDecimal), datatable.Options{})
		b.Decimal128(small)
		require.NoError(t, b.EndRow())
		wire := finish(t, b)
		require.Contains(t, string(wire), string(datatable.EncodeDecimal(large)))

		pieces := databuffertest.Split(wire, rapid.IntRange(1, 200).Draw(t, "segment"))
		defer pieces.Release()
		table, err := datatable.Decode(pieces)
		require.NoError(t, err)
		defer table.Release()
		reader, err := datatable.Read[datatable.Decimal128](table, 0)
		require.NoError(t, err)
		require.Equal(t, small, reader.At(0))
	})
}

func TestADecimalPast128BitsIsNotCut(t *testing.T) {
	const digits = "340282366920938463463374607431768211456"
	_, err := datatable.ParseDecimal128(digits)
	require.ErrorContains(t, err, "more than 38 digits")

	large, err := datatable.ParseDecimal(digits)
	require.NoError(t, err)
	table := mustDecode(t, mustColumn(t, logical(t, "decimal(39,0)"), large))
	_, err = datatable.Read[datatable.Decimal128](table, 0)
	require.ErrorContains(t, err, `row 0, column 0 ("cell")`)
}
