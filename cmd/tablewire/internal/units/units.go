// Package units reads sizes and durations, so that flags and the config file accept the
// same spellings.
package units

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?)b|b?)$`)

// ParseSize reads a number of bytes, such as 4096, 256MiB or 1.5GB.
func ParseSize(text string) (int64, error) {
	parts := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, errors.New("want a size such as 4096, 256MiB or 1.5GB")
	}
	value, _ := new(big.Rat).SetString(parts[1])
	if prefix := parts[2]; prefix != "" {
		step := big.NewRat(1000, 1)
		if parts[3] == "i" {
			step.SetInt64(1024)
		}
		for range 1 + strings.Index("kmgt", prefix) {
			value.Mul(value, step)
		}
	}
	bytes := new(big.Int).Quo(value.Num(), value.Denom())
	if !bytes.IsInt64() || bytes.Sign() != value.Sign() { // rounding to 0 would mean no limit
		return 0, errors.New("the size is out of range")
	}
	return bytes.Int64(), nil
}

// ParseDuration reads a length of time, which cannot be negative.
func ParseDuration(text string) (time.Duration, error) {
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return 0, errors.New("want a duration such as 250ms or 30s")
	}
	return value, nil
}
