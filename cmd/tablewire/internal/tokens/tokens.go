// Package tokens authenticates clients against a file of tokens. [List.Load] reads the
// file, at the start and on each reload, and [List.Authenticate] gives a token's group and
// highest priority.
//
// It keeps only the tokens' hashes. No error quotes the file, because a token may have
// been typed in the wrong column.
package tokens

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const maxFileBytes = 1 << 20

// A List is the tokens in force. The zero value admits nobody.
type List struct{ entries atomic.Pointer[[]entry] }

type entry struct {
	hash        [sha256.Size]byte
	group       string
	maxPriority sched.Priority
}

// Load replaces the tokens with a file's, whose lines are "TOKEN GROUP PRIORITY". After an error the old ones stay.
func (l *List) Load(file io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, textunicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	switch {
	case err != nil:
		return err
	case len(text) > maxFileBytes:
		return errors.New("a file of tokens can be at most 1 MiB")
	}
	var entries []entry
	lineOf := map[[sha256.Size]byte]int{}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for i, line := range strings.Split(lines, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		e, err := parseEntry(words)
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
		if first, repeated := lineOf[e.hash]; repeated {
			return fmt.Errorf("line %d: the token is also on line %d", i+1, first)
		}
		entries, lineOf[e.hash] = append(entries, e), i+1
	}
	if len(entries) == 0 { // more likely caught while being saved than meant to shut everyone out
		return errors.New("the file holds no token")
	}
	l.entries.Store(&entries)
	return nil
}

func parseEntry(words []string) (entry, error) {
	if len(words) < 3 || len(words) > 3 && !strings.HasPrefix(words[3], "#") {
		return entry{}, errors.New("want TOKEN GROUP PRIORITY, with spaces between")
	}
	token, group := words[0], words[1]
	priority, err := gate.ParsePriority(words[2])
	switch {
	case strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }):
		return entry{}, errors.New("the token has a character that is not printable ASCII")
	case isPunctuated(token) || isPunctuated(group):
		return entry{}, errors.New("want TOKEN GROUP PRIORITY, with no quotes around them and no commas between")
	case !utf8.ValidString(group) || strings.ContainsFunc(group, func(r rune) bool { return !unicode.IsPrint(r) }):
		return entry{}, errors.New("the group has a character that is invisible, or not UTF-8")
	case err != nil:
		return entry{}, errors.New("the priority must be high, normal or low")
	}
	return entry{sha256.Sum256([]byte(token)), strings.Clone(group), priority}, nil
}

// isPunctuated reports whether word ends in a quote or separator, as in CSV or YAML. That
// character would otherwise silently become part of the token or group.
func isPunctuated(word string) bool { return strings.ContainsAny(word[len(word)-1:], `,;"'`) }

// Authenticate suits [sched.Intake]. It compares with every entry, so its time does not tell how near a guess came.
func (l *List) Authenticate(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
	if token == "" {
		return sched.Identity{}, errors.New("this server needs a token")
	}
	var entries []entry
	if loaded := l.entries.Load(); loaded != nil {
		entries = *loaded
	}
	hash, found := sha256.Sum256([]byte(token)), -1
	for i := range entries {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash[:], entries[i].hash[:]), i, found)
	}
	if found < 0 {
		return sched.Identity{}, errors.New("the token is not known")
	}
	e := entries[found]
	return sched.Identity{Name: e.group, Group: e.group, MaxPriority: &e.maxPriority}, nil
}
