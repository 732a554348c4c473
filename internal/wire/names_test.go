package wire

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

func TestNamesDoNotPinTheirFrame(t *testing.T) {
	frame, err := AppendRequest(t.Context(), nil, &sched.Request{Query: strings.Repeat("q", 1<<20), Pool: "p", Group: "g", Workload: "w"}, 1, Answer)
	require.NoError(t, err)
	msg, req := new(pb.ServerRequest), new(sched.Request)
	require.NoError(t, ParseRequest(frame, msg))
	_, err = Decode(msg, req, nil)
	require.NoError(t, err)
	require.NoError(t, ApplyOptions(req))

	names, query := []string{req.Pool, req.Group, req.Workload}, weak.Make(unsafe.StringData(req.Query))
	msg.Reset()
	*req = sched.Request{}
	runtime.GC()
	require.True(t, query.Value() == nil, "the query is still in memory")
	require.Equal(t, []string{"p", "g", "w"}, names)
}
