package cost

import (
	"hash/maphash"

	"github.com/tablewire/tablewire/datatable/param"
)

// A Key says which requests are alike.
type Key struct{ exact, shape uint64 }

// A Request is what may decide the cost of one.
type Request struct {
	Pool, Group, Query string
	Segments           []string
	Options            map[string]string
	Params             []param.Param
}

type placedParam struct {
	position int
	name     string
	value    param.Value
}

var seed = maphash.MakeSeed()

// Key returns r's key.
func (r Request) Key() Key {
	origin := maphash.Comparable(seed, [2]string{r.Pool, r.Group})
	exact := origin + maphash.String(seed, r.Query)
	for _, segment := range r.Segments {
		exact += maphash.Comparable(seed, [1]string{segment})
	}
	for key, value := range r.Options {
		exact += maphash.Comparable(seed, [3]string{key, value})
	}
	position := 0
	for _, p := range r.Params {
		placed := placedParam{name: p.Name, value: p.Value}
		if p.Name == "" { // the order of named ones means nothing
			position++
			placed.position = position
		}
		exact += maphash.Comparable(seed, placed)
	}
	return Key{exact, origin + shapeOf(r.Query)}
}

// shapeBytes is how much of a query its shape is taken from.
const shapeBytes = 512

// shapeOf hashes a query without its values: quoted text, and words that have a digit.
func shapeOf(query string) uint64 {
	var kept [shapeBytes]byte
	n, word := 0, 0
	var quoted, isValue bool
	for i := range min(len(query), shapeBytes) {
		switch c := query[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case '0' <= c && c <= '9':
			n, isValue = word, true
		case 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80:
			if !isValue {
				kept[n] = c
				n++
			}
		default:
			word, isValue = n, false
		}
	}
	return maphash.Bytes(seed, kept[:n])
}
