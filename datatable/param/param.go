// Package param holds the typed values that a request binds to the placeholders of its
// query. They travel beside the query's text, and never become part of it.
//
// Make each [Value] with [Int], [Text] and the like, and put them in a request with
// [Positional] or [Named]. A handler reads them with the Value's getters, or passes them
// to a database with sqltable.Args.
package param

import (
	"errors"
	"fmt"
	"unicode"
)

// MaxCount is how many parameters a request may have.
const MaxCount = 1<<16 - 1

// A Param is one value for a query.
type Param struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Name is the placeholder's, without its sign: "id" for :id. It is a letter,
	// and then letters, digits and underscores. Those with no name are positional, in their order.
	Name  string
	Value Value
}

// Named returns the parameter for the placeholder of that name.
func Named(name string, value Value) Param { return Param{Name: name, Value: value} }

// Positional returns a parameter for each value, in order.
func Positional(values ...Value) []Param {
	params := make([]Param, len(values))
	for i, value := range values {
		params[i].Value = value
	}
	return params
}

// Validate returns why a server would refuse params, or nil. The error shows no value.
func Validate(params []Param) error {
	if len(params) > MaxCount {
		return fmt.Errorf("there are %d parameters, and the limit is %d", len(params), MaxCount)
	}
	seen := map[string]bool{}
	for i, p := range params {
		if err := errors.Join(checkName(p.Name, seen), p.Value.check()); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	return nil
}

func checkName(name string, seen map[string]bool) error {
	if name == "" {
		return nil
	}
	for i, r := range name {
		if !unicode.IsLetter(r) && (i == 0 || r != '_' && !unicode.IsDigit(r)) {
			return fmt.Errorf("the name %.40q is not a letter followed by letters, digits and underscores", name)
		}
	}
	if seen[name] {
		return fmt.Errorf("the name %.40q is given twice", name)
	}
	seen[name] = true
	return nil
}
