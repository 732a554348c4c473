package wire

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

func TestAppendRequestAgreesWithProtobuf(t *testing.T) {
	key := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{keyRequestID, keyCancel, keyStreaming, keyPool, keyTimeout}))
	rapid.Check(t, func(t *rapid.T) {
		req := &sched.Request{
			Query:    rapid.StringN(0, 300, -1).Draw(t, "query"),
			Segments: rapid.SliceOf(rapid.String()).Draw(t, "segments"),
			Options:  rapid.MapOf(key, rapid.StringN(0, 300, -1)).Draw(t, "options"),
			Pool:     rapid.String().Draw(t, "pool"),
			Timeout:  time.Duration(rapid.Int64Min(0).Draw(t, "timeout")),
		}
		id, action := rapid.Int64().Draw(t, "id"), rapid.SampledFrom([]Action{Answer, Stream, Cancel}).Draw(t, "action")
		frame, err := AppendRequest(context.Background(), nil, req, id, action)
		require.NoError(t, err)
		var got pb.ServerRequest
		require.NoError(t, proto.Unmarshal(frame, &got))
		require.True(t, proto.Equal(Encode(context.Background(), req, id, action), &got))
		parseAsProtobufDoes(t, frame)
	})
	_, err := AppendRequest(t.Context(), nil, &sched.Request{Group: "\xff"}, 1, Answer)
	assert.ErrorIs(t, err, errInvalidUTF8)
}

func FuzzParseRequest(f *testing.F) {
	frame, err := AppendRequest(f.Context(), nil, &sched.Request{Query: "q", Segments: []string{"s"}, Pool: "p", Timeout: time.Second}, 7, Stream)
	require.NoError(f, err)
	for cut := range len(frame) + 1 {
		f.Add(frame[:cut])
	}
	f.Add([]byte("\x22\x01x\x08\x01\x2b\x2c\x0a\x02\x18\x01\x12\x01\xff"))
	f.Fuzz(func(t *testing.T, frame []byte) { parseAsProtobufDoes(t, frame) })
}

func parseAsProtobufDoes(t require.TestingT, frame []byte) {
	var got, want pb.ServerRequest
	lent := slices.Clone(frame)
	err, wantErr := ParseRequest(lent, &got), proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(frame, &want)
	clear(lent)
	require.Equal(t, wantErr == nil, err == nil, "got %v, want %v", err, wantErr)
	if err == nil {
		require.True(t, proto.Equal(&want, &got), "got %v, want %v", &got, &want)
	}
	var req sched.Request
	if _, err := Decode(&got, &req, nil); err == nil && ApplyOptions(&req) == nil {
		require.GreaterOrEqual(t, min(int64(req.Timeout), req.MemoryEstimate, req.MaxResponseBytes), int64(0))
	}
}
