// Package intrusive has a list and a heap whose nodes live inside their values,
// so that joining allocates nothing and leaving needs no search.
package intrusive

import "iter"

// A Link is a value's place in one [List]. The zero value is in none.
type Link[T any] struct {
	previous, next *Link[T]
	owner          *T
}

// Listed reports whether l is in a list.
func (l *Link[T]) Listed() bool { return l.owner != nil }

// A List keeps values in the order that they joined. The zero value is empty.
type List[T any] struct {
	front, back *Link[T]
	len         int
}

// Len returns the number of values.
func (l *List[T]) Len() int { return l.len }

// Push adds owner at the back. It does nothing if at is in the list already.
func (l *List[T]) Push(at *Link[T], owner *T) {
	if at.owner != nil {
		return
	}
	at.previous, at.owner = l.back, owner
	if l.back == nil {
		l.front = at
	} else {
		l.back.next = at
	}
	l.back = at
	l.len++
}

// Remove does nothing if at is in no list.
func (l *List[T]) Remove(at *Link[T]) {
	if at.owner == nil {
		return
	}
	if at.previous == nil {
		l.front = at.next
	} else {
		at.previous.next = at.next
	}
	if at.next == nil {
		l.back = at.previous
	} else {
		at.next.previous = at.previous
	}
	*at = Link[T]{}
	l.len--
}

// First returns the oldest value, or nil.
func (l *List[T]) First() *T {
	if l.front == nil {
		return nil
	}
	return l.front.owner
}

// Last returns the newest value, or nil.
func (l *List[T]) Last() *T {
	if l.back == nil {
		return nil
	}
	return l.back.owner
}

// All yields the values, oldest first. The loop may remove the current one, and no other.
func (l *List[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for at := l.front; at != nil; {
			next := at.next
			if !yield(at.owner) {
				return
			}
			at = next
		}
	}
}
