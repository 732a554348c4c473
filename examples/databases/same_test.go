//go:build integration && unix

package databases

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/tablewire/tablewire/datatable"
)

func textOf(value any) string {
	if raw, ok := value.([]byte); ok {
		return string(raw)
	}
	return fmt.Sprint(value)
}

// same reports whether a client's cell means what the driver gave. It shares no parser with sqltable.
func same(driver, cell any) bool {
	if driver == nil || cell == nil {
		return driver == nil && cell == nil
	}
	text := textOf(driver)
	at, timed := driver.(time.Time)
	switch v := cell.(type) {
	case string:
		if timed {
			return v == at.Format(time.RFC3339Nano) || v == at.UTC().Format(time.RFC3339Nano)
		}
		return v == text
	case []byte:
		return string(v) == text
	case bool:
		want, err := strconv.ParseBool(text)
		return err == nil && v == want
	case float32:
		want, err := strconv.ParseFloat(text, 32)
		return err == nil && fmt.Sprint(v) == fmt.Sprint(float32(want))
	case float64:
		if single, ok := driver.(float32); ok {
			text = fmt.Sprint(float64(single))
		}
		want, err := strconv.ParseFloat(text, 64)
		return err == nil && fmt.Sprint(v) == fmt.Sprint(want)
	case datatable.Decimal:
		want, wantOK := new(big.Rat).SetString(text)
		got, gotOK := new(big.Rat).SetString(v.String())
		return wantOK && gotOK && want.Cmp(got) == 0
	case datatable.UUID:
		return v.String() == text || bytes.Equal(v[:], []byte(text))
	case time.Time:
		if timed {
			return v.Equal(at)
		}
		const layout = "2006-01-02 15:04:05"
		want, err := time.Parse(layout[:min(len(text), len(layout))], text)
		return err == nil && v.Equal(want)
	case time.Duration:
		if timed {
			text = fmt.Sprint((at.Day()-1)*24+at.Hour(), at.Format(":04:05.999999"))
		}
		want, err := time.ParseDuration(strings.Replace(strings.Replace(text, ":", "h", 1), ":", "m", 1) + "s")
		return err == nil && v == want
	}
	if reflect.TypeOf(cell).Kind() == reflect.Slice {
		return sameElements(driver, reflect.ValueOf(cell))
	}
	return fmt.Sprint(cell) == text
}

func sameElements(driver any, cell reflect.Value) bool {
	elements, ok := driver.([]any)
	if !ok {
		var texts pq.StringArray
		if texts.Scan(driver) != nil {
			return false
		}
		for _, text := range texts {
			if cell.Type() == reflect.TypeFor[[][]byte]() {
				raw, _ := hex.DecodeString(text[len(`\x`):])
				text = string(raw)
			}
			elements = append(elements, text)
		}
	}
	for i := range min(len(elements), cell.Len()) {
		if !same(elements[i], cell.Index(i).Interface()) {
			return false
		}
	}
	return len(elements) == cell.Len()
}
