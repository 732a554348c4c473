package sqltable

import (
	"regexp"
	"strings"
)

// duckToken matches what begins a comment or a dollar quote, or else a whole token.
var duckToken = regexp.MustCompile(`^(?s:\s+|--[^\r\n]*|/\*|\$(?:[\pL_][\pL\d_]*)?\$|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|[\pL_][\pL\d_$]*|.)`)

// duckDropsRows reports whether a statement before the last gives rows. DuckDB's
// driver runs such a statement and throws the rows away, so only the text can tell.
func duckDropsRows(script string) bool {
	if !strings.Contains(script, ";") {
		return false
	}
	var first string // the statement's first token
	var givesRows, dropped bool
	depth := 0
	for script != "" {
		var token string
		token, script = cutDuckToken(script)
		token = strings.ToUpper(token)
		switch {
		case token == "":
			continue
		case token == ";":
			first, dropped = "", dropped || givesRows
			continue
		case dropped:
			return true
		case first == "":
			first, givesRows = token, beginsQuery(token)
		case depth > 0:
		case token == "RETURNING":
			givesRows = true
		case first == "WITH" && (token == "INTO" || token == "UPDATE" || token == "DELETE"):
			givesRows = false
		}
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return false
}

func beginsQuery(token string) bool {
	switch token {
	case "(", "SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "CALL", "SHOW", "DESCRIBE", "DESC", "SUMMARIZE", "EXPLAIN":
		return true
	}
	return false
}

// cutDuckToken takes a token off the front of script. That of a comment or of space is empty.
func cutDuckToken(script string) (token, rest string) {
	token = duckToken.FindString(script)
	rest = script[len(token):]
	switch {
	case token == "/*":
		return "", afterComment(rest)
	case strings.HasPrefix(token, "--"):
		return "", rest
	case len(token) > 1 && token[0] == '$':
		_, rest, _ = strings.Cut(rest, token)
	}
	return strings.TrimSpace(token), rest
}

// afterComment skips the rest of a comment, in which others may nest.
func afterComment(rest string) string {
	for depth := 1; depth > 0 && rest != ""; {
		switch {
		case strings.HasPrefix(rest, "/*"):
			depth, rest = depth+1, rest[2:]
		case strings.HasPrefix(rest, "*/"):
			depth, rest = depth-1, rest[2:]
		default:
			rest = rest[1:]
		}
	}
	return rest
}
