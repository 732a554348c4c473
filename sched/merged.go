package sched

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tablewire/tablewire/datatable"
)

// A table holds one message for each code, so errors that share a code travel
// as one message, with this between them.
const messageSeparator = "; "

// mergeMessages adds next to e's message. If that is too long, each kind keeps an equal share.
func mergeMessages(e datatable.Exception, next string) string {
	e.Message += messageSeparator + next
	if len(e.Message) <= maxMessageBytes {
		return e.Message
	}
	_, texts := splitByKind(e)
	for i, text := range texts {
		texts[i] = shorten(text, (maxMessageBytes+len(messageSeparator))/len(texts)-len(messageSeparator))
	}
	return strings.Join(texts, messageSeparator)
}

// kindsOf returns the kinds of the errors in e. There is always a first, which may be nil.
func kindsOf(e datatable.Exception) []error {
	kinds, _ := splitByKind(e)
	return kinds
}

func splitByKind(e datatable.Exception) (kinds []error, texts []string) {
	kinds = []error{kindOf(e)}
	parts, current := [][]string{nil}, 0
	for part := range strings.SplitSeq(e.Message, messageSeparator) {
		if kind := mergedKind(e.Code, part); kind != nil {
			current = slices.Index(kinds, kind)
			if current < 0 {
				current, kinds, parts = len(kinds), append(kinds, kind), append(parts, nil)
			}
		}
		parts[current] = append(parts[current], part)
	}
	for _, p := range parts {
		texts = append(texts, strings.Join(p, messageSeparator))
	}
	return kinds, texts
}

// mergedKind returns the kind of error that one part of a merged message names, or nil.
// The reason word must agree with the code, because a message may quote any text.
func mergedKind(code datatable.Code, part string) error {
	reason, _, found := strings.Cut(part, ": ")
	for _, k := range errorKinds {
		inQueue := code == datatable.CodeQueueTimeout && errors.Is(k.err, context.DeadlineExceeded)
		if found && k.reason == reason && (k.code == code || inQueue) {
			return k.err
		}
	}
	return nil
}
