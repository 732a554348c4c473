package pinotsql

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timetext"
)

// These convert a value of SQLite's that is not null. Where Pinot's ingestion
// would wrap a number or drop its fraction, they fail.

func textOf(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// unless returns an error that shows value, unless ok.
func unless(ok bool, value any, want string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%.40q is not %s", textOf(value), want)
}

func toLong(value any) (int64, error) {
	if v, ok := value.(int64); ok {
		return v, nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimSpace(textOf(value)), ".")
	v, err := strconv.ParseInt(whole, 10, 64)
	return v, unless(err == nil && strings.Trim(fraction, "0") == "", value, "an integer of 64 bits")
}

func toInt(value any) (int32, error) {
	v, err := toLong(value)
	return int32(v), unless(err == nil && v == int64(int32(v)), value, "an integer of 32 bits")
}

func toDouble(value any) (float64, error) {
	switch v := value.(type) {
	case float64:
		return v, nil
	case int64:
		return float64(v), nil
	}
	v, err := strconv.ParseFloat(strings.TrimSpace(textOf(value)), 64)
	return v, unless(err == nil, value, "a number")
}

func toFloat(value any) (float32, error) {
	v, err := toDouble(value)
	return float32(v), unless(err == nil && math.IsInf(v, 0) == math.IsInf(float64(float32(v)), 0), value, "a number that 32 bits can hold")
}

func toBool(value any) (bool, error) {
	v, err := strconv.ParseBool(strings.TrimSpace(textOf(value)))
	return v, unless(err == nil, value, "0, 1, true or false")
}

func toMillis(value any) (int64, error) {
	if v, err := toLong(value); err == nil {
		return v, nil
	}
	t, ok := timetext.ParseSQL(textOf(value))
	return t.UnixMilli(), unless(ok && max(t.Unix(), -t.Unix()) < math.MaxInt64/1000, value, "Unix milliseconds, or a time such as 2006-01-02 15:04:05")
}

func toString(value any) (string, error) { return textOf(value), nil }

func toBytes(value any) ([]byte, error) {
	if v, ok := value.([]byte); ok {
		return v, nil
	}
	text, isText := value.(string)
	v, err := hex.DecodeString(text)
	return v, unless(isText && err == nil, value, "a blob, or text in hexadecimal")
}

func toDecimal(value any) (datatable.Decimal, error) {
	v, err := datatable.ParseDecimal(strings.TrimSpace(textOf(value)))
	return v, unless(err == nil, value, "a decimal number")
}

func toMap(value any) (v datatable.Map, _ error) {
	err := json.Unmarshal([]byte(textOf(value)), &v)
	return v, unless(err == nil, value, "a JSON object")
}
