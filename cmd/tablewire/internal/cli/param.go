package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tablewire/tablewire/datatable/param"
)

func paramFlag(flags *pflag.FlagSet, params *[]param.Param) {
	flags.Func("param", "bind `[NAME][:TYPE]=VALUE` to a placeholder, as in id:int=7; without NAME, to the next ? (default type text)", func(text string) error {
		p, err := parseParam(text)
		if err != nil {
			return err
		}
		*params = append(*params, p)
		return param.Validate(*params)
	})
}

func parseParam(text string) (p param.Param, err error) {
	label, value, hasValue := strings.Cut(text, "=")
	name, kindName, hasKind := strings.Cut(label, ":")
	kind := param.KindText
	if hasKind {
		if kind, err = param.ParseKind(kindName); err != nil {
			return p, err
		}
	}
	if !hasValue && kind != param.KindNull {
		return p, errors.New("want [NAME][:TYPE]=VALUE, such as city=Oslo, id:int=7 or :int=7")
	}
	p.Name = name
	p.Value, err = param.Parse(kind, value)
	return p, err
}
