package transport_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/transport"
)

// FuzzReadFrame checks that any stream, in any pieces, gives frames that write
// back as the same bytes, and then the error that fits what is left. Zeros
// follow head, so that a short input can stand for frames of several pages.
func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02ab\x00\x00\x00\x00\x00\x00\x00\x03a"), uint16(0), int32(3), uint8(0))
	f.Add([]byte("\x00\x00\x80\x01"), uint16(0x8001), int32(1<<20), uint8(200))
	f.Add([]byte("\x00\x00\x40\x00"), uint16(0x4002), int32(0x4000), uint8(255))
	f.Add([]byte("\x7f\xff\xff\xff"), uint16(9), int32(datatable.MaxTableBytes), uint8(7))
	f.Add([]byte("\xff\xff\xff\xff"), uint16(0), int32(-1), uint8(1))
	f.Fuzz(func(t *testing.T, head []byte, zeros uint16, limit int32, pieceSize uint8) {
		rest := append(slices.Clip(head), make([]byte, zeros)...)
		var pieces []io.Reader
		for piece := range slices.Chunk(rest, 1+int(pieceSize)*int(pieceSize)) {
			pieces = append(pieces, bytes.NewReader(piece))
		}
		stream := iotest.DataErrReader(io.MultiReader(pieces...))
		for range 20 {
			budget := &databuffer.Budget{Limit: int64(len(rest) + databuffer.PageSize)} // a length alone takes one page
			frame, err := transport.ReadFrame(stream, int(limit), budget)
			if want := faultOfFirstFrame(rest, limit); want != nil {
				require.ErrorIs(t, err, want)
				require.Nil(t, frame)
				require.Zero(t, budget.InUse())
				return
			}
			require.NoError(t, err)
			var written bytes.Buffer
			require.NoError(t, transport.WriteFrame(&written, frame))
			frame.Release()
			require.Zero(t, budget.InUse())
			require.True(t, bytes.HasPrefix(rest, written.Bytes()), "the frame is not what was sent")
			rest = rest[written.Len():]
		}
	})
}

func faultOfFirstFrame(stream []byte, limit int32) error {
	switch {
	case len(stream) == 0:
		return io.EOF
	case len(stream) < 4:
		return io.ErrUnexpectedEOF
	case int64(binary.BigEndian.Uint32(stream)) > int64(limit):
		return datatable.ErrTooLarge
	case int(binary.BigEndian.Uint32(stream)) > len(stream)-4:
		return io.ErrUnexpectedEOF
	}
	return nil
}
