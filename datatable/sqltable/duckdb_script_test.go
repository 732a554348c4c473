package sqltable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDuckDropsRows(t *testing.T) {
	for script, want := range map[string]bool{
		"select 1; select 2":                                        true,
		"/* a */ (from t);; set x = 1":                              true,
		"insert into t values (1) returning *; select 1":            true,
		"with a as (select 1) select * from a; select 1":            true,
		`select 'a\', $1, a$b$; select 2`:                           true,
		"select 1;; -- ; select 2":                                  false,
		"select 1 /* /* */ ; select 2 */":                           false,
		`select ';a', ''';b', e'\';c', "d;e"`:                       false,
		"select $$;a$$, $x$ $$;b $x$":                               false,
		"create table t as select 1; from t":                        false,
		"with a as (select 1) insert into t from a; select 1":       false,
		"set x = 1; insert into t select 'returning'; select 1; \n": false,
	} {
		assert.Equal(t, want, duckDropsRows(script), script)
	}
}
