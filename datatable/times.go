package datatable

import (
	"fmt"
	"math"
	"math/bits"
	"time"
)

const (
	day           = 24 * time.Hour
	secondsPerDay = int64(day / time.Second)
)

// A clock is how a column counts time. The zero value is for a column that does not.
type clock struct {
	unit time.Duration
	kind Kind // a date is a timestamp whose unit is a day
	wall bool // the values are what a clock showed, and not instants

	// For a timestamp within safe seconds of 1970, these give the ticks with no division and no overflow.
	safe      uint64
	perSecond int64
	perNano   uint64 // times 2^63, and rounded up
}

func clockOf(c Column) clock {
	switch l := c.Logical; {
	case l.Kind == KindDate:
		return clock{unit: day, kind: KindTimestamp, wall: true, safe: math.MaxInt32 * uint64(secondsPerDay)}
	case l.Kind == KindTimestamp:
		return timestampClock(l.Unit, l.Zone == "")
	case l.Kind == KindTime || l.Kind == KindDuration:
		return clock{unit: l.Unit, kind: KindDuration}
	case c.Type == TypeTimestamp:
		return timestampClock(time.Millisecond, false)
	}
	return clock{}
}

func timestampClock(unit time.Duration, wall bool) clock {
	perSecond := int64(time.Second / unit)
	return clock{unit, KindTimestamp, wall, uint64(min(math.MaxInt64/perSecond-1, 1<<62)), perSecond, math.MaxInt64/uint64(unit) + 1}
}

// Timestamp sets a TIMESTAMP cell, or one whose logical type is a timestamp or a
// date. v is rounded down to the column's unit, which for a plain TIMESTAMP is a
// millisecond. A date, or a timestamp without a zone, takes what v's own wall clock shows.
func (b *Builder) Timestamp(v time.Time) {
	switch c, seconds := &b.rule().clock, v.Unix(); {
	case uint64(seconds)+c.safe >= 2*c.safe || c.wall && v.Location() != time.UTC:
		b.setTimestamp(v)
	case c.unit == day:
		b.store32(uint32((uint64(seconds)+c.safe)/uint64(secondsPerDay) - math.MaxInt32))
	default:
		ticks, _ := bits.Mul64(2*uint64(v.Nanosecond()), c.perNano)
		b.store64(uint64(seconds*c.perSecond) + ticks)
	}
}

// setTimestamp is the way for any time, in any zone.
func (b *Builder) setTimestamp(v time.Time) {
	c := &b.rule().clock
	if c.kind != KindTimestamp {
		b.refuse(TypeTimestamp)
		return
	}
	seconds := v.Unix()
	if c.wall && v.Location() != time.UTC {
		_, offset := v.Zone()
		seconds += int64(offset)
	}
	var ticks int64
	var ok bool
	switch nanos := int64(v.Nanosecond()); c.unit { // each case divides by a constant, which is faster
	case time.Millisecond:
		ticks, ok = scaleSeconds(seconds, nanos/1e6, 1e3)
	case time.Microsecond:
		ticks, ok = scaleSeconds(seconds, nanos/1e3, 1e6)
	case time.Nanosecond:
		ticks, ok = scaleSeconds(seconds, nanos, 1e9)
	case time.Second:
		ticks, ok = seconds, true
	default:
		days := floorDiv(seconds, secondsPerDay)
		if days != int64(int32(days)) {
			b.failCell(b.at, fmt.Errorf("the year %d does not fit in 32 bits of days", v.Year()))
		}
		b.Int(int32(days))
		return
	}
	if !ok {
		b.failYear(b.at, v, c.unit)
	}
	b.Long(ticks)
}

// scaleSeconds returns seconds × perSecond + ticks, and whether that fits.
func scaleSeconds(seconds, ticks, perSecond int64) (int64, bool) {
	sum := seconds*perSecond + ticks
	// At either end of the range the product may wrap, and the sum's sign shows whether it came back.
	return sum, math.MinInt64/perSecond-1 <= seconds && seconds <= math.MaxInt64/perSecond && (sum < 0) == (seconds < 0)
}

func floorDiv(a, b int64) int64 { return (a - (a>>63)&(b-1)) / b }

func (b *Builder) failYear(cell int, v time.Time, unit time.Duration) {
	name := map[time.Duration]string{time.Millisecond: "milli", time.Microsecond: "micro", time.Nanosecond: "nano"}[unit]
	advice := ""
	if unit != time.Millisecond {
		advice = "; give the column a logical type with a larger unit"
	}
	b.failCell(cell, fmt.Errorf("the year %d does not fit in 64 bits of %sseconds%s", v.Year(), name, advice))
}

// Duration sets a cell whose logical type is a duration, or a time of day as the
// time since midnight. v is rounded towards zero, to the column's unit.
func (b *Builder) Duration(v time.Duration) {
	if c := &b.rule().clock; c.kind == KindDuration {
		b.Long(int64(v / c.unit))
	} else {
		b.refuseAs("a time.Duration")
	}
}

func getTime(v *valueReader, slot uint64, _ time.Time) time.Time {
	switch v.unit {
	case day:
		return time.Unix(int64(int32(slot))*secondsPerDay, 0).UTC()
	case time.Second:
		return time.Unix(int64(slot), 0).UTC()
	case time.Microsecond:
		return time.UnixMicro(int64(slot)).UTC()
	case time.Nanosecond:
		return time.Unix(0, int64(slot)).UTC()
	default:
		return time.UnixMilli(int64(slot)).UTC()
	}
}

func getDuration(v *valueReader, slot uint64, _ time.Duration) time.Duration {
	return time.Duration(slot) * v.unit
}

func holdsDuration(v *valueReader, slot uint64) bool {
	return getDuration(v, slot, 0)/v.unit == time.Duration(slot)
}
