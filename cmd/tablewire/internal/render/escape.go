package render

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns text as one line that a terminal will only display. Whatever
// could move the cursor, change the reading order or is not UTF-8 is spelled
// as in a Go string.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, commandsTerminal) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if commandsTerminal(r) || r == utf8.RuneError && size == 1 {
			piece = strings.Trim(strconv.QuoteToASCII(piece), `"`)
		}
		safe.WriteString(piece)
		text = text[size:]
	}
	return safe.String()
}

func commandsTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// EscapeLines returns a writer that applies [Escape] to each line, for CSV on a terminal. No write may end inside a character.
func EscapeLines(terminal io.Writer) io.Writer { return lineEscaper{terminal} }

type lineEscaper struct{ terminal io.Writer }

func (e lineEscaper) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\r\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	_, err := io.WriteString(e.terminal, strings.Join(lines, "\n"))
	return len(text), err
}
