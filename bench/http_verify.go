package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/datatable"
)

func verifyCSV(body io.Reader, rows textRows) error {
	r := csv.NewReader(body)
	header, err := r.Read()
	if err != nil {
		return err
	}
	if !slices.Equal(header, rows.names()) {
		return fmt.Errorf("got the columns %q, want %q", header, rows.names())
	}
	return rows.verify(r.Read)
}

func verifyNDJSON(body io.Reader, rows textRows) error {
	lines, names := json.NewDecoder(body), rows.names()
	return rows.verify(func() ([]string, error) {
		var object map[string]json.RawMessage
		if err := lines.Decode(&object); err != nil {
			return nil, err
		}
		return mapped(names, func(name string) (text string) {
			if json.Unmarshal(object[name], &text) != nil {
				return string(object[name]) // a number or a list
			}
			return text
		}), nil
	})
}

// verify compares every field of the records that next returns, until io.EOF.
func (r textRows) verify(next func() ([]string, error)) error {
	for row := 0; ; row++ {
		got, err := next()
		switch {
		case errors.Is(err, io.EOF):
			return expectRows(row, r.count)
		case err != nil || row == r.count:
			return cmp.Or(err, expectRows(row+1, r.count))
		}
		for i, want := range r.record(row) {
			if !sameValue(r.schema[i].Type, got[i], want) {
				return fmt.Errorf("row %d, column %q: got %q, want %q", row, r.schema[i].Name, got[i], want)
			}
		}
	}
}

// sameValue allows for the spellings of a float, and for spaces in a list.
func sameValue(t datatable.Type, got, want string) bool {
	sameNumber := func(bits int) bool {
		a, errA := strconv.ParseFloat(got, bits)
		b, errB := strconv.ParseFloat(want, bits)
		return errA == nil && errB == nil && a == b
	}
	switch t {
	case datatable.TypeFloat:
		return sameNumber(32)
	case datatable.TypeDouble:
		return sameNumber(64)
	case datatable.TypeIntArray:
		return strings.ReplaceAll(got, " ", "") == want
	default:
		return got == want
	}
}
