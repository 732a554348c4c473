package sqltable

import (
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timetext"
)

const day = 24 * time.Hour

// setTime sets a date or a timestamp, unless the builder would round it or refuse it.
func setTime(b *datatable.Builder, l datatable.Logical, value any) bool {
	v, ok := value.(time.Time)
	if text, spelled := asText(value); spelled {
		v, ok = timetext.ParseSQL(text)
	}
	if l.Zone == "" {
		_, offset := v.Zone()
		v = v.Add(time.Duration(offset) * time.Second).UTC()
	}
	if !ok || !holdsTime(l, v) {
		return false
	}
	b.Timestamp(v)
	return true
}

func holdsTime(l datatable.Logical, v time.Time) bool {
	const secondsADay = int64(day / time.Second)
	switch {
	case l.Kind == datatable.KindDate:
		days := v.Unix() / secondsADay
		return time.Unix(int64(int32(days))*secondsADay, 0).Equal(v)
	case l.Unit == time.Nanosecond:
		return time.Unix(0, v.UnixNano()).Equal(v)
	case l.Unit == time.Microsecond:
		return time.UnixMicro(v.UnixMicro()).Equal(v)
	case l.Unit == time.Second && v.Nanosecond() != 0:
		return false
	}
	return fitsTimestamp(v)
}

// setClock sets a time of day or a duration. An integer is a count of the column's units.
func setClock(b *datatable.Builder, l datatable.Logical, value any) bool {
	ticks, ok := value.(int64)
	if v, is := value.(time.Duration); is {
		ticks, ok = int64(v/l.Unit), v%l.Unit == 0
	} else if text, spelled := asText(value); spelled {
		ticks, ok = timetext.ParseClock(text, l.Unit)
	}
	if !ok || l.Kind == datatable.KindTime && (ticks < 0 || ticks > int64(day/l.Unit)) {
		return false
	}
	b.Long(ticks)
	return true
}

// sinceMidnight reads a time of day that a driver put on the first of January. 24:00 is on the second.
func sinceMidnight(v time.Time) time.Duration {
	return v.Sub(time.Date(v.Year(), time.January, 1, 0, 0, 0, 0, v.Location()))
}

func timeOfDay(value any) any {
	if v, ok := value.(time.Time); ok {
		return sinceMidnight(v)
	}
	return value
}

// zonedTimeOfDay spells a time with its offset as the databases do: 15:04:05.5+02.
func zonedTimeOfDay(value any) any {
	v, ok := value.(time.Time)
	if !ok {
		return value
	}
	_, offset := v.Zone()
	sign := "+"
	if offset < 0 {
		sign = "-"
	}
	zone := string(timetext.AppendClock(nil, int64(max(offset, -offset)), time.Second))
	return spellMicros(sinceMidnight(v).Microseconds()) + sign + strings.TrimSuffix(strings.TrimSuffix(zone, ":00"), ":00")
}

// spellMicros returns 15:04:05.5, with no more decimal places than it needs.
func spellMicros(micros int64) string {
	text := string(timetext.AppendClock(nil, micros, time.Microsecond))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
