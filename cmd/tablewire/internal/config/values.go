package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/units"
	"github.com/tablewire/tablewire/sched/gate"
)

// The largest values that the gate accepts.
const (
	maxCount    = 1 << 20
	maxRequests = 1 << 30
)

// The least memory in which small results can be built. Less is most likely a forgotten unit.
const (
	minNodeMemory = "1MiB"
	minPoolMemory = "128KiB"
)

// ParsePermits reads the value of permits.
func ParsePermits(text string) (int, error) { return between(1, maxCount)(text) }

// ParseMemory reads the node's memory.
func ParseMemory(text string) (int64, error) { return atLeast(minNodeMemory)(text) }

// parsePoolMemory lets 0 through, which disables the pool.
func parsePoolMemory(text string) (int64, error) {
	if value, err := units.ParseSize(text); err != nil || value == 0 {
		return 0, err
	}
	return atLeast(minPoolMemory)(text)
}

func atLeast(least string) func(string) (int64, error) {
	return func(text string) (int64, error) {
		value, err := units.ParseSize(text)
		if minimum, _ := units.ParseSize(least); err == nil && value < minimum {
			return 0, fmt.Errorf("want at least %s; a size with no unit is in bytes", least)
		}
		return value, err
	}
}

func between(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		value, err := strconv.Atoi(text)
		if err != nil || value < least || value > most {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return value, nil
	}
}

// positive refuses 0, which the gate would take for its default.
func positive[T int64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && value == 0 {
			return 0, errors.New("want more than 0")
		}
		return value, err
	}
}

func parseFraction(text string) (float64, error) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && 0 < value && value <= 1 {
		return value, nil
	}
	return 0, errors.New("want a number above 0 and up to 1, such as 0.25")
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// checkCharacters refuses names with invisible or unusual characters. They are most likely
// pasted by mistake, and no request would ever match them.
func checkCharacters(name string) error {
	for _, r := range name {
		if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && !strings.ContainsRune("_-./ ", r) {
			return fmt.Errorf("the name has the character %q (%U)", r, r)
		}
	}
	return nil
}

// checkName is checkCharacters for pools and budgets, which have built-in names too.
func checkName(name string) error {
	if err := checkCharacters(name); err != nil {
		return err
	}
	for _, known := range []string{gate.DefaultPool, gate.SecondaryPool, gate.SecondaryWorkload} {
		if name != known && strings.EqualFold(name, known) {
			return fmt.Errorf("letter case matters, and the built-in name is %s", known)
		}
	}
	return nil
}
