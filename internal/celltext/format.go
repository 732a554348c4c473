package celltext

import "encoding/hex"

// A Format is the punctuation and the quoting of rows as text.
type Format struct {
	// Open and Close go around each row, and Between before each but the first.
	Open, Close, Between string
	// Labels, if there are any, go before each column's cell, after the comma.
	Labels []string
	Null   string
	// Quoted puts words, bytes, plain text, and reals that are not finite in double quotes.
	Quoted bool

	// Text is plain if it is printable ASCII, has no byte of Escaped, and does not start with one of
	// Leading. Plain text is left as it is, but gets quotes if it is empty or has one of Separators.
	// Escaped and Separators have at most three bytes together.
	Escaped, Separators, Leading string
	// Escape says how to spell any text, and must agree with those rules.
	Escape func(text []byte) Escaping
	// EscapeNested is Escape for the JSON of an array, a map or an object.
	EscapeNested func(json []byte) Escaping
}

// An Escaping says how one cell is spelled. Spell may get the cell in pieces.
type Escaping struct {
	Open, Close string
	Spell       func(dst, piece []byte) []byte
}

// Verbatim is the spelling that changes nothing.
func Verbatim(dst, piece []byte) []byte { return append(dst, piece...) }

func hexadecimal(dst, piece []byte) []byte { return hex.AppendEncode(dst, piece) }

func (f *Format) word(spell func(dst, piece []byte) []byte) Escaping {
	if f.Quoted {
		return Escaping{`"`, `"`, spell}
	}
	return Escaping{Spell: spell}
}

// needsQuotes reports whether a spelled cell is a word. So is a real that ends in a letter, since JSON has no such number.
func needsQuotes(class Class, cell []byte) bool {
	return class == Word || class == Real && cell[len(cell)-1] > '9'
}
