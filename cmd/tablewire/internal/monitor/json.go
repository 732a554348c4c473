package monitor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func writeJSON(w http.ResponseWriter, s status) {
	document, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(escapeInvisible(document), '\n'))
}

// escapeInvisible escapes what encoding/json lets through and a terminal would
// act on, such as C1 controls and changes of direction.
func escapeInvisible(document []byte) []byte {
	escaped := make([]byte, 0, len(document)+1)
	for _, r := range string(document) {
		if r == '\n' || unicode.IsGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// shorten keeps the first characters of text, and marks a cut with an ellipsis.
func shorten(text string, characters int) string {
	for at := range text {
		characters--
		if characters < 0 {
			return text[:at] + "…"
		}
	}
	return text
}
