package workload

import (
	"strings"
	"sync"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

const partCount, supplierCount = 200_000, 10_000

// In days since 1970: 1992-01-01, 1995-06-17 and 1998-12-31.
const startDay, currentDay, endDay = 8035, 9298, 10591

var (
	shipInstructions = [...]string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}
	shipModes        = [...]string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}
	returnFlags      = [...]string{"R", "A"}
)

// between maps random bits to the range from least to most, inclusive.
func between(bits uint64, least, most int64) int64 {
	return least + int64(bits>>32*uint64(most-least+1)>>32)
}

// orderOf returns a row's order, from 0, and its line, from 1. An order has 1 to 7 lines. So that a row
// needs none before it, each seven orders have each of those sizes once, which makes 28 rows.
func orderOf(row int64) (order, line int64) {
	const sizes, rows = 7, 28
	bits := random(row/rows, 15)
	size, step := between(bits, 0, sizes-1), between(bits<<32, 1, sizes-1)
	order, line = row/rows*sizes, row%rows
	for line > size {
		order, line, size = order+1, line-size-1, (size+step)%sizes
	}
	return order, line + 1
}

func (d *Lineitem) generate(first int64, n int) {
	d.resize(n)
	text := prose()
	for i := range n {
		row := first + int64(i)
		draw := func(lane uint64, least, most int64) int64 { return between(random(row, lane), least, most) }
		order, line := orderOf(row)
		d.OrderKey[i], d.LineNumber[i] = order/8*32+order%8+1, int32(line) // only the first 8 of each 32 keys are used

		part, quantity := draw(0, 1, partCount), draw(1, 1, 50)
		d.PartKey[i] = part
		d.SupplierKey[i] = (part+draw(2, 0, 3)*(supplierCount/4+(part-1)/supplierCount))%supplierCount + 1
		retailCents := 90_000 + part/10%20_001 + 100*(part%1000)
		d.Quantity[i], d.ExtendedPrice[i] = cents(100*quantity), cents(quantity*retailCents)
		d.Discount[i], d.Tax[i] = cents(draw(3, 0, 10)), cents(draw(4, 0, 8))

		ordered := between(random(order, 14), startDay, endDay-151)
		shipped := ordered + draw(5, 1, 121)
		received := shipped + draw(6, 1, 30)
		d.ShipDate[i], d.CommitDate[i], d.ReceiptDate[i] = date(shipped), date(ordered+draw(7, 30, 90)), date(received)
		d.ReturnFlag[i], d.LineStatus[i] = "N", "F"
		if received <= currentDay {
			d.ReturnFlag[i] = returnFlags[draw(8, 0, 1)]
		}
		if shipped > currentDay {
			d.LineStatus[i] = "O"
		}

		d.ShipInstruct[i], d.ShipMode[i] = shipInstructions[draw(9, 0, 3)], shipModes[draw(10, 0, 6)]
		length := draw(11, 10, 43)
		d.Comment[i] = text[draw(12, 0, int64(len(text))-length):][:length]
	}
}

func cents(n int64) datatable.Decimal128 { return datatable.NewDecimal128(n, 2) }

func date(day int64) time.Time { return time.Unix(day*24*60*60, 0).UTC() }

func (d *Lineitem) resize(n int) {
	resize(&d.LineNumber, n)
	resizeAll(n, &d.OrderKey, &d.PartKey, &d.SupplierKey)
	resizeAll(n, &d.Quantity, &d.ExtendedPrice, &d.Discount, &d.Tax)
	resizeAll(n, &d.ShipDate, &d.CommitDate, &d.ReceiptDate)
	resizeAll(n, &d.ReturnFlag, &d.LineStatus, &d.ShipInstruct, &d.ShipMode, &d.Comment)
}

func resizeAll[T any](n int, columns ...*[]T) {
	for _, column := range columns {
		resize(column, n)
	}
}

// prose is what comments are cut from, at any byte. The specification's text
// is 300 MB from a weighted grammar; this is 4 MiB of one form of sentence.
var prose = sync.OnceValue(func() string {
	parts := [][]string{
		strings.Fields("furious sly careful blithe quick fluffy slow quiet ruthless thin regular final ironic even bold silent special pending express unusual"),
		strings.Fields("foxes ideas theodolites instructions dependencies excuses platelets asymptotes courts dolphins packages requests accounts deposits"),
		strings.Fields("sleep wake are cajole haggle nag use boost affix detect integrate maintain nod was lose solve"),
		strings.Fields("sometimes always never furiously slyly carefully blithely quickly fluffily slowly quietly"),
		strings.Fields("about above across after against along among around at"),
		strings.Fields("the"),
		strings.Fields("foxes. ideas. packages. requests. accounts. deposits; excuses, pearls! dugouts? frays:"),
	}
	var text strings.Builder
	for word := int64(0); text.Len() < 4<<20; word++ {
		choices := parts[word%int64(len(parts))]
		text.WriteString(choices[random(word, 13)%uint64(len(choices))])
		text.WriteByte(' ')
	}
	return text.String()
})
