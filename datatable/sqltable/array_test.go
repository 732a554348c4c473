package sqltable_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
)

func TestQuotedElementsReadBack(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	rapid.Check(t, func(rt *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`(NULL|[{},"\\ é]){0,4}`), 1, 4).Draw(rt, "elements")
		var quoted []string
		for _, element := range want {
			quoted = append(quoted, `"`+escape.Replace(element)+`"`)
		}
		source := &result{values: []any{"{" + strings.Join(quoted, ",") + "}", nil}}
		_, got, err := copyOf(t.Context(), t, source, fixed(datatable.TypeStringArray))
		require.NoError(rt, err)
		require.Equal(rt, []any{want, nil}, got)
	})
}

func TestArraysThatDoNotFit(t *testing.T) {
	databuffertest.CheckLeaks(t)
	cases := map[string]string{
		"{1,NULL}":     "an array with a null element",
		"{{1},{2}}":    "an array of several dimensions",
		"[0:1]={1,2}":  "an array whose first index is not 1",
		"{2147483648}": `an array with the text "2147483648"`,
	}
	for _, literal := range []string{"", "}", "{", "{1", "{1,", "{1,}", "{,1}", "{1}}", "{1},2}", `{"1`, `{"1\`, `{"1"`, `{"1"2}`, "{1,{2}}", "[1]"} {
		cases[literal] = "text that is not an array"
	}
	for literal, cause := range cases {
		_, _, err := copyOf(t.Context(), t, &result{values: []any{"{1,-2}", literal}}, fixed(datatable.TypeIntArray))
		var misfit *sqltable.ValueError
		require.ErrorAs(t, err, &misfit, literal)
		assert.EqualError(t, err, `sqltable: row 1, column 0 ("c"): an INT_ARRAY column cannot hold `+cause+"; select it as CAST(... AS TEXT)")
	}
}
