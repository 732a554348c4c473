package grpcserve

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/net/http2"
)

func frame(kind http2.FrameType, length int) []byte {
	return append([]byte{0, byte(length >> 8), byte(length), byte(kind), 0, 0, 0, 0, 1}, make([]byte, length)...)
}

func TestOnlyAWriterWithNoBufferIsGathered(t *testing.T) {
	settings, headers, goAway := frame(http2.FrameSettings, 6), frame(http2.FrameHeaders, 20), frame(http2.FrameGoAway, 8)
	data := frame(http2.FrameData, 300)
	head, body := data[:frameHeaderSize], data[frameHeaderSize:]
	for name, c := range map[string]struct {
		writes [][]byte
		want   []handling
	}{
		"no buffer":                    {[][]byte{settings, headers, head, body[:5], body[5:], headers}, []handling{direct, direct, queued, queued, queued, queued}},
		"a buffer":                     {[][]byte{settings, data, slices.Concat(headers, data)}, []handling{direct, direct, direct}},
		"data that looks like a head":  {[][]byte{data[:len(data)-len(head)], head, headers}, []handling{direct, direct, direct}},
		"TLS":                          {[][]byte{append([]byte{0x16, 3, 3, 0, 122}, body[:122]...), head}, []handling{direct, direct}},
		"a short write":                {[][]byte{{0}, head}, []handling{direct, direct}},
		"going away":                   {[][]byte{head, body, goAway, head, body, headers}, []handling{queued, queued, flushed, queued, queued, flushed}},
		"going away before any data":   {[][]byte{goAway, head, body, headers}, []handling{direct, queued, queued, flushed}},
		"data that looks like the end": {[][]byte{head, goAway, body[len(goAway):], headers}, []handling{queued, queued, queued, queued}},
	} {
		var watch frameWatch
		var got []handling
		for _, p := range c.writes {
			got = append(got, watch.see(p))
		}
		assert.Equal(t, c.want, got, name)
	}
}
