package timeslice

// WriteBytes is about how much a socket takes in two slices.
const WriteBytes = 512 << 10

// Computing reports whether handlers have been computing just now. Only then
// are writes of [WriteBytes] worth their cost, which is up to a quarter of the rate.
func Computing() bool { return network.sliced.within(now(), 10*Length) }

// A Writer is a goroutine that writes to a socket, which never blocks if the
// reader is quick. The zero value is ready.
type Writer struct{ resumed moment }

// Pause is [PollNetwork], to be called between large writes.
func (w *Writer) Pause() {
	ran := now() - w.resumed.get()
	if ran > 20*Length { // it was waiting for its reader
		ran = 2 * Length
	}
	network.backoff.ran.Add(int64(ran))
	PollNetwork()
	w.resumed.set(now())
}
