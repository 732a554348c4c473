package transport

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/valyala/bytebufferpool"

	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// maxPooledRequest keeps one huge request from pinning its memory.
const maxPooledRequest = 64 << 10

var requestFrames bytebufferpool.Pool

// encodeFrame returns a frame to recycle once it is written. One that never is goes to the garbage collector.
func encodeFrame(ctx context.Context, req *sched.Request, id int64, action wire.Action) (_ *bytebufferpool.ByteBuffer, err error) {
	frame := requestFrames.Get()
	frame.B, err = wire.AppendRequest(ctx, append(frame.B, make([]byte, tcpconn.PrefixSize)...), req, id, action)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", sched.ErrBadRequest, err)
	}
	binary.BigEndian.PutUint32(frame.B, uint32(frame.Len()-tcpconn.PrefixSize))
	return frame, nil
}

func recycleFrame(frame *bytebufferpool.ByteBuffer) {
	if cap(frame.B) <= maxPooledRequest {
		requestFrames.Put(frame)
	}
}
