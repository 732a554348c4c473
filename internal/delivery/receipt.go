package delivery

// A Receipt says what became of a response.
type Receipt struct {
	// Bytes is how much of its tables the connection took.
	Bytes int64
	// Dropped is set if some of it was never written.
	Dropped bool
}

// Wrote records that the connection took n bytes of a table of the given size.
func (t *Tracker) Wrote(n, size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.receipt.Bytes += int64(n)
	t.receipt.Dropped = t.receipt.Dropped || n < size
}

// Drop records that some of the response will never be written.
func (t *Tracker) Drop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.receipt.Dropped = true
}

// End records that the server has written or dropped the last byte. It may run
// the user's code, so the caller must hold no lock.
func (t *Tracker) End() {
	t.mu.Lock()
	receipt, onEnd := t.receipt, t.onEnd
	t.ended, t.onEnd = true, nil
	t.mu.Unlock()
	if onEnd != nil {
		onEnd(receipt)
	}
}

// OnEnd calls f at End, or now if that is past, as it is when a scheduler that
// wraps the built-in one has answered without it.
func (t *Tracker) OnEnd(f func(Receipt)) {
	t.mu.Lock()
	ended := t.ended
	t.onEnd = f
	t.mu.Unlock()
	if ended {
		t.End()
	}
}
