// Package timetext spells dates, timestamps and lengths of time as SQL and
// RFC 3339 do, and reads them back.
package timetext

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/tablewire/tablewire/internal/digits"
)

// AppendDate appends t's date as 2006-01-02.
func AppendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst, year = digits.Append(dst, uint64(year/1e4)), year%1e4
	}
	text := digits.Eight(uint64(year*1e4 + int(month)*100 + day))
	dst = binary.LittleEndian.AppendUint64(dst, text&0xFFFFFFFF|'-'<<32|text>>32&0xFFFF<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(text>>48))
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
	if seconds < 10*3600 {
		dst = append(dst, '0')
	}
	dst = digits.Append(dst, seconds/3600)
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
	return digits.AppendPadded(append(dst, '.'), ticks, places(unit))
}

func appendTwo(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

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
	for i, part := range [...]string{hourText, rest[:2], rest[3:], "0" + fraction + "000000000"[:places(unit)-len(fraction)]} {
		var err error
		parts[i], err = strconv.ParseUint(part, 10, 52)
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
	part, rest, _ := strings.Cut(unsigned, "-")
	size, yearErr := strconv.ParseUint(part, 10, 30)
	year := int(size)
	if negative {
		year = -year
	}
	// The calendar repeats every 400 years.
	t, err := time.Parse(time.RFC3339Nano, fmt.Sprint(2400+year%400, "-", rest))
	if yearErr != nil || err != nil || len(part) < 4 {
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
	part := fraction[:len(fraction)-len(strings.TrimLeft(fraction, "0123456789"))]
	t, err := ParseRFC3339(date + "T" + clock)
	return t, err == nil && len(strings.TrimRight(part, "0")) <= 9
}
