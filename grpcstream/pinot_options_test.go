package grpcstream

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

func TestPinotOptions(t *testing.T) {
	for want, req := range map[string]sched.Request{
		``: {ID: 7, Options: map[string]string{"Authorization": "Basic abc", "enableTrace": "true"}},
		`SET "timeoutMs"='2000'; SET "workloadName"='bulk'; `: {Timeout: 2 * time.Second, Workload: "bulk"},
		`SET "a""b"='''; SET x=''y\'; `:                       {Options: map[string]string{`a"b`: `'; SET x='y\`}},
		`SET "k"='option('; /* ) */ `:                         {Options: map[string]string{"k": "option("}},
	} {
		req.Query = "SELECT 1"
		request := wire.Encode(t.Context(), &req, req.ID, wire.Stream)
		setPinotOptions(request)
		assert.Equal(t, want+req.Query, request.GetSql())
		for key, value := range req.Options {
			assert.Equal(t, value, request.GetMetadata()[key])
		}
	}
}
