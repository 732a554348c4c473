package sqlitedb

import (
	"database/sql/driver"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/sched"
)

// timeLayout is that of SQLite's own datetime() and CURRENT_TIMESTAMP, with any fraction of a second.
const timeLayout = "2006-01-02 15:04:05.999999999"

// arguments returns params for database/sql, or refuses one that SQLite would change.
func arguments(params []param.Param) ([]any, error) {
	storable := make([]param.Param, len(params))
	for i, p := range params {
		if d, ok := p.Value.Decimal(); ok {
			p.Value, ok = numberOf(d)
			if !ok {
				return nil, fmt.Errorf("%w: parameter %d is a decimal that SQLite's numbers cannot hold; send it as text", sched.ErrBadRequest, i+1)
			}
		}
		if f, _ := p.Value.Float(); math.IsNaN(f) {
			return nil, fmt.Errorf("%w: parameter %d is NaN, which SQLite would take for null", sched.ErrBadRequest, i+1)
		}
		storable[i] = p
	}
	return sqltable.Args(storable), nil
}

// numberOf returns what d would be as a literal, if that loses no digit. As text, it would compare above every number.
func numberOf(d datatable.Decimal) (param.Value, bool) {
	text := d.String()
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return param.Int(n), true
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || f == 0 { // out of range, where exact arithmetic would be slow too
		return param.Float(0), err == nil && d.Unscaled.Sign() == 0
	}
	exact, _ := new(big.Rat).SetString(text)
	kept, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64))
	if exact.Cmp(kept) == 0 {
		return param.Float(f), true
	}
	return param.Int(exact.Num().Int64()), exact.IsInt() && exact.Num().IsInt64()
}

// bind gives each of stmt's placeholders its argument. None of either may be left over.
//
// Positional arguments go to ?, ?N and $N, and named ones to :name, @name and $name.
func bind(stmt *sqlite3.Stmt, args []driver.NamedValue) error {
	if len(args) == 0 && stmt.BindCount() == 0 {
		return nil
	}
	byKey := make(map[string]int, len(args)) // by name, or by position from 1
	keys, positional := make([]string, len(args)), 0
	for i, arg := range args {
		keys[i] = arg.Name
		if arg.Name == "" {
			positional++
			keys[i] = strconv.Itoa(positional)
		}
		byKey[keys[i]] = i
	}

	used, position := make([]bool, len(args)), 0
	for slot := 1; slot <= stmt.BindCount(); slot++ {
		key := strconv.Itoa(position + 1) // of a bare ?
		if placeholder := stmt.BindName(slot); placeholder != "" {
			key = placeholder[1:]
		}
		if n, err := strconv.Atoi(key); err == nil {
			key, position = strconv.Itoa(n), max(position, n)
		}
		i, ok := byKey[key]
		if !ok {
			return sqlError{datatable.CodeSQLParsing, fmt.Sprintf("the SQL has parameters, and the request has no value for %.40q", key)}
		}
		used[i] = true
		if err := bindValue(stmt, slot, args[i].Value); err != nil {
			return err
		}
	}
	for i, key := range keys {
		if !used[i] {
			return fmt.Errorf("%w: the SQL has no placeholder for the parameter %.40q", sched.ErrBadRequest, key)
		}
	}
	return nil
}

func bindValue(stmt *sqlite3.Stmt, slot int, value driver.Value) error {
	switch v := value.(type) {
	case nil:
		return stmt.BindNull(slot)
	case bool:
		return stmt.BindBool(slot, v)
	case int64:
		return stmt.BindInt64(slot, v)
	case float64:
		return stmt.BindFloat(slot, v)
	case string:
		return stmt.BindText(slot, v)
	case []byte:
		return stmt.BindBlob(slot, v)
	case time.Time:
		return stmt.BindText(slot, v.Format(timeLayout))
	}
	return fmt.Errorf("cannot bind a %T", value)
}
