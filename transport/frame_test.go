package transport_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/transport"
)

func TestFramesRoundTrip(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var link bytes.Buffer
	for _, size := range []int{0, 1, databuffer.PageSize, 3*databuffer.PageSize + 1} {
		sent := bytes.Repeat([]byte{byte(size)}, size)
		require.NoError(t, transport.WriteFrame(&link, databuffer.Wrap(sent)))
		got, err := transport.ReadFrame(&link, size, nil)
		require.NoError(t, err)
		assert.Equal(t, sent, got.Bytes())
		got.Release()
	}
	_, err := transport.ReadFrame(&link, 1, nil)
	assert.ErrorIs(t, err, io.EOF)
}

func TestBadFramesAreRefused(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for name, tc := range map[string]struct {
		input string
		want  error
	}{
		"cut prefix":      {"\x00\x00", io.ErrUnexpectedEOF},
		"no body":         {"\x00\x00\x00\x05", io.ErrUnexpectedEOF},
		"cut body":        {"\x3f\x00\x00\x00abc", io.ErrUnexpectedEOF},
		"over the limit":  {"\x40\x00\x00\x01", datatable.ErrTooLarge},
		"negative length": {"\xff\xff\xff\xff", datatable.ErrTooLarge},
	} {
		budget := &databuffer.Budget{Limit: databuffer.PageSize} // a length alone takes no more
		_, err := transport.ReadFrame(bytes.NewBufferString(tc.input), 1<<30, budget)
		assert.ErrorIs(t, err, tc.want, name)
		assert.Zero(t, budget.InUse(), name)
	}
}
