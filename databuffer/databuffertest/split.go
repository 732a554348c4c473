package databuffertest

import "github.com/tablewire/tablewire/databuffer"

// Split returns data as a buffer whose segments have the given sizes, repeated
// in turn, to show that a reader copes with values that straddle segments.
// Sizes must be positive.
func Split(data []byte, sizes ...int) *databuffer.Buffer {
	var pieces [][]byte
	for i := 0; len(data) > 0 && len(sizes) > 0; i++ {
		n := min(len(data), max(1, sizes[i%len(sizes)]))
		pieces, data = append(pieces, data[:n]), data[n:]
	}
	return databuffer.Adopt(nil, append(pieces, data)...)
}
