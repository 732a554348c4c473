package gnetserver

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

const readTimeout = time.Second

// FuzzServerFrames gives a stream, in pieces and then silence, to the frame readers
// of both TCP servers, and holds their answers to a plain reading of the protocol.
// Padding follows head, so that a short input can stand for a large frame.
func FuzzServerFrames(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02ab\x00\x00\x00\x00\x00\x00\x00\x03a"), uint16(0), uint16(2), uint8(0))
	f.Add([]byte("\x00\x00\x00\x05large\x00\x00\x00\x01a\x00\x00\x00\x03\x00id\x00\x00\x00\x01b"), uint16(0), uint16(1), uint8(2))
	f.Add([]byte("\x00\x00\x00\x04\xffbig"), uint16(0), uint16(1), uint8(1))
	f.Add([]byte("\x00\x00\x30\x00a"), uint16(0x3001), uint16(0x2fff), uint8(40))
	f.Add([]byte("\x00\x00\x30\x00a"), uint16(0x2fff), uint16(0x2ffe), uint8(90))
	f.Add([]byte("\xff\xff\xff\xffa"), uint16(1022), uint16(9), uint8(9))
	f.Add([]byte("\xff\xff\xff\xffa"), uint16(1023), uint16(9), uint8(9))
	f.Add(make([]byte, 4*1100), uint16(0), uint16(9), uint8(255)) // enough answers to pause the reading
	f.Fuzz(func(t *testing.T, head []byte, padding, limit uint16, pieceSize uint8) {
		stream := slices.Clone(head)
		for i := range padding % (20 << 10) {
			stream = append(stream, byte(i%251))
		}
		pieces := slices.Collect(slices.Chunk(stream, 1+int(pieceSize)*int(pieceSize)+len(stream)/100))
		limits := serve.Limits{MaxRequestBytes: 1 + int(limit), ReadTimeout: readTimeout}
		want := answersDue(stream, limits.MaxRequestBytes)
		synctest.Test(t, func(t *testing.T) {
			require.Equal(t, want, answersOf(t, limits, pieces, readBlocking), "the blocking reader")
			require.Equal(t, want, answersOf(t, limits, pieces, readOnLoop), "the event loop's reader")
		})
	})
}

// The fuzzed codec takes a frame's first byte as its id, and answers with a digest of the frame.
const cancelID = 0xff

func idOf(frame []byte) int64 {
	if len(frame) == 0 {
		return 0
	}
	return int64(frame[0])
}

func digest(frame []byte) string {
	return fmt.Sprintf("%d bytes, sum %x", len(frame), crc32.ChecksumIEEE(frame))
}

var digestCodec = tcpconn.Codec{
	Decode: func(frame []byte, req *sched.Request) (action wire.Action, _ error) {
		req.ID = idOf(frame)
		if req.ID == cancelID {
			action = wire.Cancel
		}
		return action, errors.New(digest(frame))
	},
	Encode: func(reply sched.Reply) *databuffer.Buffer {
		cause := strings.TrimPrefix(reply.Err.Error(), sched.ErrBadRequest.Error()+": ")
		return databuffer.Wrap([]byte(answer(reply.Request.ID, cause)))
	},
}

func answer(id int64, cause string) string { return fmt.Sprintf("%d: %s", id, cause) }

func answersDue(stream []byte, limit int) (answers []string) {
	unfinished := answer(0, fmt.Sprint("a frame was not finished within ", readTimeout))
	for len(stream) > 0 {
		if len(stream) < 4 {
			return append(answers, unfinished)
		}
		length, body := int64(binary.BigEndian.Uint32(stream)), stream[4:]
		id, arrived := idOf(body), int64(len(body))
		if length > int64(limit) {
			tooLarge := fmt.Sprintf("a request of %d bytes is over the limit of %d", length, limit)
			if id == 0 || id == cancelID || arrived < min(length-1, 1024) {
				return append(answers, answer(0, tooLarge))
			}
			answers = append(answers, answer(id, tooLarge))
		} else if length <= arrived {
			answers = append(answers, answer(idOf(body[:length]), digest(body[:length])))
		}
		if arrived < length {
			return append(answers, unfinished)
		}
		stream = body[length:]
	}
	return answers
}

type frameReader func(core *tcpconn.Conn, pieces [][]byte)

func answersOf(t *testing.T, limits serve.Limits, pieces [][]byte, read frameReader) (answers []string) {
	framing := new(tcpconn.Server)
	require.NoError(t, framing.Configure(serve.Config{Scheduler: new(sched.Runner), Limits: limits, Logger: slog.New(slog.DiscardHandler)}, digestCodec))
	var out memorySocket
	core := framing.NewConn(framing.Join(), &out, sched.Peer{})
	read(core, pieces)
	synctest.Wait()
	core.Close()
	for out.Len() > 0 {
		frame, err := transport.ReadFrame(&out, 1<<10, nil)
		require.NoError(t, err)
		answers = append(answers, string(frame.Bytes()))
		frame.Release()
	}
	return answers
}

func readBlocking(core *tcpconn.Conn, pieces [][]byte) {
	peer, server := net.Pipe()
	defer peer.Close()
	go func() {
		defer server.Close()
		if err := core.ReadRequests(server); errors.Is(err, sched.ErrBadRequest) {
			core.Fail(err)
		}
	}()
	for _, piece := range pieces {
		_, _ = peer.Write(piece) // fails once the server has given up
	}
	time.Sleep(2 * readTimeout)
}

func readOnLoop(core *tcpconn.Conn, pieces [][]byte) {
	input := core.NewFeeder()
	for _, piece := range pieces {
		lent := slices.Clone(piece)
		eased := input.Feed(lent)
		clear(lent) // a loop reads every connection into one buffer
		for ; eased != nil; eased = input.Feed(nil) {
			<-eased
		}
	}
	time.Sleep(2 * readTimeout)
}

type memorySocket struct{ bytes.Buffer }

func (s *memorySocket) Writer() (io.Writer, error)  { return &s.Buffer, nil }
func (*memorySocket) CloseGracefully(time.Duration) {}
func (*memorySocket) Close()                        {}
