// Package timetext spells dates, timestamps and lengths of time as SQL and
// RFC 3339 do, and reads them back.
package timetext

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// AppendDate appends t's date as 2006-01-02.
func AppendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	dst = appendPadded(dst, uint64(year), 4)
	return appendTwo(append(appendTwo(append(dst, '-'), int(month)), '-'), day)
}

// AppendTimestamp appends t, which is in UTC, with a digit for each decimal place of unit. Only an instant ends in Z.
func AppendTimestamp(dst []byte, t time.Time, unit time.Duration, instant bool) []byte {
	hour, minute, second := t.Clock()
	dst = appendTwo(append(AppendDate(dst, t), 'T'), hour)
	dst = appendTwo(append(appendTwo(append(dst, ':'), minute), ':'), second)
	dst = appendFraction(dst, uint64(t.Nanosecond())/uint64(unit), unit)
	if instant {
		dst = append(dst, 'Z')
	}
	return dst
}

// AppendClock appends a number of units as 15:04:05.000, where there may be a sign and any number of hours.
func AppendClock(dst []byte, ticks int64, unit time.Duration) []byte {
	size, perSecond := uint64(ticks), uint64(time.Second/unit)
	if ticks < 0 {
		dst, size = append(dst, '-'), -size
	}
	seconds := size / perSecond
	dst = appendPadded(dst, seconds/3600, 2)
	dst = appendTwo(append(appendTwo(append(dst, ':'), int(seconds/60%60)), ':'), int(seconds%60))
	return appendFraction(dst, size%perSecond, unit)
}

func places(unit time.Duration) (n int) {
	for ; unit < time.Second; unit *= 10 {
		n++
	}
	return n
}

func appendFraction(dst []byte, ticks uint64, unit time.Duration) []byte {
	if unit == time.Second {
		return dst
	}
	return appendPadded(append(dst, '.'), ticks, places(unit))
}

func appendTwo(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendPadded(dst []byte, n uint64, width int) []byte {
	for limit := uint64(10); width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendUint(dst, n, 10)
}

// ParseClock reads what [AppendClock] writes, with any number of decimal places that loses nothing.
func ParseClock(text string, unit time.Duration) (ticks int64, ok bool) {
	unsigned, negative := strings.CutPrefix(text, "-")
	hourText, rest, _ := strings.Cut(unsigned, ":")
	rest, fraction, _ := strings.Cut(rest, ".")
	fraction = strings.TrimRight(fraction, "0")
	if len(rest) != len("04:05") || rest[2] != ':' || len(fraction) > places(unit) {
		return 0, false
	}
	var parts [4]uint64
	for i, digits := range [...]string{hourText, rest[:2], rest[3:], "0" + fraction + "000000000"[:places(unit)-len(fraction)]} {
		var err error
		parts[i], err = strconv.ParseUint(digits, 10, 52)
		if err != nil {
			return 0, false
		}
	}
	overflow, size := bits.Mul64(parts[0]*3600+parts[1]*60+parts[2], uint64(time.Second/unit))
	size, carry := bits.Add64(size, parts[3], 0)
	limit := uint64(math.MaxInt64)
	ticks = int64(size)
	if negative {
		ticks, limit = -ticks, limit+1
	}
	return ticks, parts[1] < 60 && parts[2] < 60 && overflow|carry == 0 && size <= limit
}

// ParseRFC3339 also reads the years before 0 and after 9999 that Go writes, though RFC 3339 has none.
func ParseRFC3339(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return t, nil
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	digits, rest, _ := strings.Cut(unsigned, "-")
	size, yearErr := strconv.ParseUint(digits, 10, 30)
	year := int(size)
	if negative {
		year = -year
	}
	// The calendar repeats every 400 years.
	t, err := time.Parse(time.RFC3339Nano, fmt.Sprint(2400+year%400, "-", rest))
	if yearErr != nil || err != nil || len(digits) < 4 {
		return time.Time{}, fmt.Errorf("%.40q is not a time in RFC 3339", text)
	}
	if _, offset := t.Zone(); offset != 0 {
		t = t.In(time.FixedZone("", offset)) // the local zone had other offsets in other years
	} else {
		t = t.UTC()
	}
	return t.AddDate(year-t.Year(), 0, 0), nil
}

// ParseSQL reads a date, or a date and a time with a space or a T between them. Without an offset it is in UTC.
func ParseSQL(text string) (time.Time, bool) {
	date, clock, timed := strings.Cut(strings.Replace(text, " ", "T", 1), "T")
	if !timed {
		clock = "00:00:00"
	}
	if !strings.ContainsAny(clock, "Z+-") {
		clock += "Z"
	}
	// Go would drop digits past the ninth.
	_, fraction, _ := strings.Cut(strings.Replace(clock, ",", ".", 1), ".")
	digits := fraction[:len(fraction)-len(strings.TrimLeft(fraction, "0123456789"))]
	t, err := ParseRFC3339(date + "T" + clock)
	return t, err == nil && len(strings.TrimRight(digits, "0")) <= 9
}
