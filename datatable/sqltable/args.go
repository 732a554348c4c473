package sqltable

import (
	"database/sql"

	"github.com/tablewire/tablewire/datatable/param"
)

// Args returns params as the arguments of [Query], or of any database/sql query,
// for the driver to bind. One with a name is a [sql.NamedArg], which not every
// driver supports. A decimal is a string, since database/sql has no such type.
func Args(params []param.Param) []any {
	args := make([]any, len(params))
	for i, p := range params {
		args[i] = argument(p.Value)
		if p.Name != "" {
			args[i] = sql.Named(p.Name, args[i])
		}
	}
	return args
}

func argument(v param.Value) (arg any) {
	switch v.Kind() {
	case param.KindNull:
	case param.KindBool:
		arg, _ = v.Bool()
	case param.KindInt:
		arg, _ = v.Int()
	case param.KindFloat:
		arg, _ = v.Float()
	case param.KindBytes:
		arg, _ = v.Bytes()
	case param.KindTime:
		arg, _ = v.Time()
	case param.KindText, param.KindDecimal:
		arg = v.String()
	}
	return arg
}
