package sqltable

import (
	"slices"
	"strconv"
	"strings"
)

// A duckType is a declaration such as STRUCT("a" INTEGER, "b" DATE[]), taken apart.
type duckType struct {
	name    string // LIST also stands for an array of fixed size
	label   string // its name in the struct or union that it belongs to
	members []*duckType
	scalar  rule // zero if it travels as JSON
}

func parseDuckType(text string) *duckType {
	if open := strings.LastIndexByte(text, '['); open >= 0 && strings.HasSuffix(text, "]") {
		return &duckType{name: "LIST", members: []*duckType{parseDuckType(text[:open])}}
	}
	name, inside, _ := strings.Cut(text, "(")
	arguments := splitArguments(strings.TrimSuffix(inside, ")"))
	t := &duckType{name: name, scalar: duckRules[name]}
	switch {
	case name == "DECIMAL" && len(arguments) == 2:
		precision, _ := strconv.ParseInt(arguments[0], 10, 16) // zero leaves the logical type out
		scale, _ := strconv.ParseInt(arguments[1], 10, 16)
		t.scalar = decimal(precision, scale).converting(duckDecimal)
	case name == "STRUCT", name == "UNION", name == "MAP" && len(arguments) == 2:
		for _, argument := range arguments {
			label, declaration := cutLabel(argument)
			member := parseDuckType(declaration)
			member.label = label
			t.members = append(t.members, member)
		}
	}
	return t
}

// splitArguments splits at the commas outside quotes and parentheses.
func splitArguments(text string) (arguments []string) {
	depth, quoted, start := 0, false, 0
	for i, r := range text {
		switch {
		case r == '"':
			quoted = !quoted
		case quoted:
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth == 0:
			arguments, start = append(arguments, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(arguments, strings.TrimSpace(text[start:]))
}

// cutLabel takes a quoted name, if there is one, off the front of text.
func cutLabel(text string) (label, rest string) {
	quoted := false
	for i, r := range text {
		if r == '"' {
			quoted = !quoted
		} else if !quoted {
			label = strings.TrimSuffix(strings.TrimPrefix(text[:i], `"`), `"`)
			return strings.ReplaceAll(label, `""`, `"`), strings.TrimSpace(text[i:])
		}
	}
	return "", ""
}

// readable reports whether the driver has values for t. It has none for TIME_NS,
// VARIANT, a struct whose fields have no names, or a map whose keys Go cannot compare.
func (t *duckType) readable() bool {
	switch {
	case t.members == nil:
		return t.scalar.fixed != 0 || t.name == "JSON"
	case t.name == "STRUCT" && t.members[0].label == "":
		return false
	case t.name == "MAP" && slices.Contains([]string{"LIST", "STRUCT", "MAP", "BLOB", "GEOMETRY", "UUID", "BIT"}, t.members[0].name):
		return false
	}
	return !slices.ContainsFunc(t.members, func(member *duckType) bool { return !member.readable() })
}
