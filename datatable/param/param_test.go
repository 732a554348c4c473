package param_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable/param"
)

func FuzzParse(f *testing.F) {
	for kind, text := range []string{"null", "true", "-9223372036854775808", "-0", "é\x00", "00ff", "9999-12-31T23:59:59.999999999Z", "12.50"} {
		v, err := param.Parse(param.Kind(kind), text)
		require.NoError(f, err)
		require.Equal(f, text, v.String())
		f.Add(uint8(kind), text)
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		v, err := param.Parse(param.Kind(kind), text)
		if err != nil {
			return
		}
		require.NoError(t, param.Validate(param.Positional(v)))
		again, err := param.Parse(v.Kind(), v.String())
		require.NoError(t, err)
		require.Equal(t, v, again)
	})
}

func TestParseRefuses(t *testing.T) {
	for _, c := range [][2]string{
		{"null", "0"}, {"bool", "yes"}, {"int", "9223372036854775808"}, {"int", "1.0"}, {"float", "1e999"}, {"text", "\xff"},
		{"bytes", "abc"}, {"time", "2024-05-01 12:00:00"}, {"time", "9999-12-31T23:00:00-02:00"}, {"decimal", "1,5"}, {"decimal", strings.Repeat("1", 1025)},
	} {
		kind, err := param.ParseKind(c[0])
		require.NoError(t, err)
		_, err = param.Parse(kind, c[1])
		assert.Error(t, err, c)
	}
}

func TestValidate(t *testing.T) {
	one := param.Int(1)
	require.NoError(t, param.Validate([]param.Param{{}, {}, param.Named("größe_2", one)}))
	for want, params := range map[string][]param.Param{
		`":id" is not a letter`:           {param.Named(":id", one)},
		`"1" is not a letter`:             {param.Named("1", one)},
		`2: the name "a" is given twice`:  {param.Named("a", one), param.Named("a", one)},
		"outside the years":               param.Positional(param.Time(time.Unix(1<<50, 0))),
		"65536 parameters, and the limit": make([]param.Param, param.MaxCount+1),
	} {
		assert.ErrorContains(t, param.Validate(params), want)
	}
}

func TestValuesAreImmutableAndConvertNothing(t *testing.T) {
	data := []byte{1}
	v := param.Bytes(data)
	data[0] = 2
	got, _ := v.Bytes()
	assert.Equal(t, []byte{1}, got)
	_, isText := v.Text()
	_, isInt := param.Bool(true).Int()
	assert.False(t, isText || isInt)
}
