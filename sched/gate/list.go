package gate

import "iter"

// A link is a value's place in one list. It lives inside the value, so joining
// allocates nothing and leaving takes constant time.
type link[T any] struct {
	previous, next *link[T]
	owner          *T // nil while in no list
}

// A list keeps values in the order that they joined. The zero value is empty.
type list[T any] struct {
	front, back *link[T]
	len         int
}

func (l *list[T]) push(at *link[T], owner *T) {
	at.previous, at.owner = l.back, owner
	if l.back == nil {
		l.front = at
	} else {
		l.back.next = at
	}
	l.back = at
	l.len++
}

// remove does nothing if at is in no list.
func (l *list[T]) remove(at *link[T]) {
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
	*at = link[T]{}
	l.len--
}

func (l *list[T]) first() *T {
	if l.front == nil {
		return nil
	}
	return l.front.owner
}

func (l *list[T]) last() *T {
	if l.back == nil {
		return nil
	}
	return l.back.owner
}

// all allows the loop to remove the current value, and no other.
func (l *list[T]) all() iter.Seq[*T] {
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
