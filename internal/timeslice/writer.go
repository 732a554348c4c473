package timeslice

import "sync/atomic"

// WriteBytes is about how much a socket takes in two slices.
const WriteBytes = 512 << 10

// Computing reports whether handlers have been computing just now. Only then
// are writes of [WriteBytes] worth their cost, which is up to a quarter of the rate.
func Computing() bool { return network.sliced.within(now(), 10*Length) }

// A Writer is a goroutine that writes to a socket, which never blocks if the
// reader is quick. The zero value is ready.
type Writer struct {
	resumed moment
	pauses  atomic.Int32 // since it last waited for its reader
}

// blockPauses is the most that one block of a stream takes. A longer run of writes holds a processor as a handler does.
const blockPauses = 2

// Pause is [PollNetwork], to be called between large writes.
func (w *Writer) Pause() {
	at := now()
	ran := at - w.resumed.get()
	if ran > 20*Length { // it was waiting for its reader
		ran = 2 * Length
		w.pauses.Store(0)
	}
	if w.pauses.Add(1) > blockPauses {
		network.crowded.set(at)
	}
	network.backoff.ran.Add(int64(ran))
	PollNetwork()
	w.resumed.set(now())
}
