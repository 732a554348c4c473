package celltext

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/tablewire/tablewire/internal/timetext"
)

// From 1904 to 2099 the calendar repeats every four years, so two small tables spell those dates.
const (
	firstYear, cycles = 1904, 49
	firstDay          = -24107 // of firstYear, counted from 1970
	cycleDays         = 4*365 + 1
)

type calendar struct {
	years [4 * cycles]uint32 // as in 1904
	days  [cycleDays]uint64  // as in -02-29, with the year of the cycle in the top byte
}

var getCalendar = sync.OnceValue(func() *calendar {
	c := new(calendar)
	for i := range c.years {
		c.years[i] = binary.LittleEndian.Uint32(timetext.AppendDate(nil, time.Date(firstYear+i, 1, 1, 0, 0, 0, 0, time.UTC)))
	}
	for i := range c.days {
		t := dateOf(int32(firstDay + i))
		c.days[i] = binary.LittleEndian.Uint64(append(timetext.AppendDate(nil, t)[4:], 0, byte(t.Year()-firstYear)))
	}
	return c
})

func dateOf(day int32) time.Time { return time.Unix(int64(day)*24*60*60, 0).UTC() }

func appendDate(dst []byte, day int32) []byte { return timetext.AppendDate(dst, dateOf(day)) }

func draftDates(drafts []draft, days []int32, style *draftStyle) {
	c, quotes := getCalendar(), style.quotes%2
	for i, day := range days {
		d, since := &drafts[i], uint32(day-firstDay)
		if since >= cycles*cycleDays {
			d.setLength(undrafted)
			continue
		}
		inCycle := c.days[since%cycleDays]
		binary.LittleEndian.PutUint32(d[quotes:], c.years[4*(since/cycleDays)+uint32(inCycle>>56)])
		binary.LittleEndian.PutUint64(d[quotes+4:], inCycle)
		d.enclose(len(time.DateOnly), quotes)
	}
}
