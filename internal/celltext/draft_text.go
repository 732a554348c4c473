package celltext

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/tablewire/tablewire/datatable"
)

const eachByte = 0x0101010101010101

// faults sets the top bit of some byte if one in word is above '~', below ' ', or reserved. Only such a byte carries into the next.
func (s *draftStyle) faults(word uint64) uint64 {
	return (word + eachByte) | (word - ' '*eachByte) |
		((word ^ s.reserved[0]) - eachByte) | ((word ^ s.reserved[1]) - eachByte) | ((word ^ s.reserved[2]) - eachByte)
}

// draftTexts checks and copies plain text in overlapping words.
func draftTexts(drafts []draft, texts []datatable.Borrowed, style *draftStyle) {
	le, quotes := binary.LittleEndian, style.quotes%2
	for i, text := range texts {
		d, n := &drafts[i], len(text)
		if n == 0 {
			d.enclose(0, 1)
			continue
		}
		if n > maxDraft || style.leading[text[0]] {
			d.setLength(undrafted)
			continue
		}
		to, faults := (*[len(d) - 1]byte)(d[quotes:]), uint64(0)
		switch {
		case n >= 8:
			for at := 0; at < n-8; at += 8 {
				word := le.Uint64(text[at : at+8])
				le.PutUint64(to[at:at+8], word)
				faults |= style.faults(word)
			}
			last := le.Uint64(text[n-8 : n])
			le.PutUint64(to[n-8:n], last)
			faults |= style.faults(last)
		case n >= 4:
			first, last := le.Uint32(text), le.Uint32(text[n-4:n])
			le.PutUint32(to[:], first)
			le.PutUint32(to[n-4:n], last)
			faults = style.faults(uint64(first)<<32 | uint64(last))
		default:
			first, middle, last := text[0], text[n/2], text[n-1]
			to[0], to[n/2], to[n-1] = first, middle, last
			faults = style.faults(uint64(first)<<16|uint64(middle)<<8|uint64(last)) & 0xFFFFFF
		}
		switch {
		case faults&(0x80*eachByte) == 0:
			d.enclose(n, quotes)
		case style.quoted != nil:
			draftTexts(drafts[i:], texts[i:i+1], style.quoted)
		default:
			d.setLength(undrafted)
		}
	}
}

func draftBytes(drafts []draft, values []datatable.Borrowed, style *draftStyle) {
	for i, data := range values {
		if d := &drafts[i]; len(data) == 0 || 2*len(data) > maxDraft {
			d.setLength(undrafted)
		} else {
			d.enclose(hex.Encode(d[style.quotes:], data), style.quotes)
		}
	}
}
