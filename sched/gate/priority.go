package gate

import (
	"fmt"
	"strings"
)

// A Priority orders requests strictly: a lower one runs only when no higher one
// can. So Low can starve until it times out, unless it has a [Limits.MinShare].
type Priority int8

// The priorities. A greater value goes first.
const (
	Low    Priority = -1 // background work
	Normal Priority = 0
	High   Priority = 1 // heartbeats and control
)

const bands = 3

// band numbers the priorities from 0 for High.
func (p Priority) band() int { return int(High - p) }

func priorityOf(band int) Priority { return High - Priority(band) }

func (p Priority) valid() bool { return Low <= p && p <= High }

// ParsePriority reads "high", "normal" or "low", in any letter case.
func ParsePriority(name string) (Priority, error) {
	for p := Low; p <= High; p++ {
		if strings.EqualFold(name, p.String()) {
			return p, nil
		}
	}
	return Normal, fmt.Errorf("unknown priority %.40q; use high, normal or low", name)
}

// String returns the name that [ParsePriority] reads.
func (p Priority) String() string {
	if !p.valid() {
		return fmt.Sprintf("Priority(%d)", int8(p))
	}
	return [bands]string{"high", "normal", "low"}[p.band()]
}

// MarshalText implements [encoding.TextMarshaler].
func (p Priority) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParsePriority].
func (p *Priority) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePriority(string(text))
	return err
}
