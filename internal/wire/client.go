package wire

import (
	"errors"
	"maps"
	"time"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// DefaultPingInterval is how long a connection may be quiet before it is tested.
const DefaultPingInterval = 10 * time.Second

// ErrPing is the answer to a [Ping].
var ErrPing = errors.New("a ping asks for nothing")

const pingPayload = "ping"

// Ping returns a request that a server of any version refuses at once, which shows that it is alive.
func Ping() *sched.Request {
	return &sched.Request{Options: map[string]string{keyPayloadType: pingPayload}}
}

// WithToken returns req, or a copy of it, that carries token unless it has one of its own.
func WithToken(req *sched.Request, token string) *sched.Request {
	if token == "" || req.Options[KeyAuthorization] != "" {
		return req
	}
	signed := *req
	signed.Options = make(map[string]string, len(req.Options)+1)
	maps.Copy(signed.Options, req.Options)
	signed.Options[KeyAuthorization] = "Bearer " + token
	return &signed
}

// Lanes is how many connections keep priorities apart: one for each, and one
// for requests that leave theirs to the server.
const Lanes = 4

// Lane returns which of the [Lanes] req belongs on.
func Lane(req *sched.Request) int {
	priority := req.Priority
	if !statesPriority(req) {
		text := req.Options[keyPriority]
		if text == "" {
			return 0
		}
		priority, _ = gate.ParsePriority(text) // the server refuses a bad one by name
	}
	return 1 + int(min(max(priority, sched.Low), sched.High)-sched.Low)
}

func statesPriority(req *sched.Request) bool { return req.Priority != sched.Normal || req.SendPriority }
