// Package wire maps requests and responses to what travels, in the same way for every
// client and server.
//
// A request travels as a protobuf ServerRequest, with most of its fields as keys in the
// metadata. Start at request.go, which has the keys, [Encode] and [Decode]. protobuf.go is
// a faster serializer of that message for TCP, params.go adds bound parameters, and
// headers.go carries the same keys in HTTP or gRPC headers. response.go turns received
// tables into a client's results.
package wire

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// Keys of ServerRequest.metadata.
const (
	keyRequestID   = "requestId"
	keyStreaming   = "enableStreaming"
	keyCancel      = "cancel"
	keyPayloadType = "payloadType"
)

// Keys of ServerRequest.metadata or of Pinot's queryOptions.
const (
	keyTimeout   = "timeoutMs"
	keyMaxBytes  = "maxServerResponseSizeBytes"
	keyWorkload  = "workloadName"
	keySecondary = "isSecondaryWorkload"
	keyPriority  = "priority"
	keyPool      = "pool"
	keyGroup     = "group"
	keyMemory    = "memoryEstimateBytes"
)

// An Action is what a request asks the server to do.
type Action uint8

// The actions.
const (
	Answer Action = iota
	Stream
	Cancel
)

// Encode returns req as a message with the given id. Its timeout is the sooner of req's and ctx's.
func Encode(ctx context.Context, req *sched.Request, id int64, action Action) *pb.ServerRequest {
	keys := map[string]string{keyRequestID: strconv.FormatInt(id, 10)}
	eachKey(ctx, req, action, func(key, value string) { keys[key] = value })
	sql, payload := body(req)
	return &pb.ServerRequest{Metadata: keys, Sql: sql, Segments: req.Segments, Payload: payload}
}

// eachKey visits the metadata but for the id. Of a key that comes twice, the second counts.
func eachKey(ctx context.Context, req *sched.Request, action Action, visit func(key, value string)) {
	eachTypedKey(ctx, req, action, visit, func(key string, n int64) { visit(key, strconv.FormatInt(n, 10)) })
}

func eachTypedKey(ctx context.Context, req *sched.Request, action Action, visit func(key, value string), visitNumber func(key string, n int64)) {
	set := func(key, value string, wanted bool) {
		if wanted {
			visit(key, value)
		}
	}
	setNumber := func(key string, n int64) {
		if n != 0 {
			visitNumber(key, n)
		}
	}
	for key, value := range req.Options {
		set(key, value, key != keyRequestID && key != keyCancel && key != keyStreaming)
	}
	set(keyPayloadType, boundQueryType, len(req.Params) > 0)
	set(keyStreaming, "true", action == Stream)
	set(keyCancel, "true", action == Cancel)
	set(keySecondary, "true", req.Secondary)
	set(keyPriority, req.Priority.String(), statesPriority(req))
	set(keyPool, req.Pool, req.Pool != "")
	set(keyGroup, req.Group, req.Group != "")
	set(keyWorkload, req.Workload, req.Workload != "")
	setNumber(keyMemory, req.MemoryEstimate)
	setNumber(keyMaxBytes, req.MaxResponseBytes)

	timeout := req.Timeout
	if deadline, ok := ctx.Deadline(); ok && (timeout == 0 || time.Until(deadline) < timeout) {
		timeout = max(time.Until(deadline), 1)
	}
	if timeout != 0 {
		setNumber(keyTimeout, max(timeout-1, 0).Milliseconds()+1) // rounded up, since 0 is not allowed
	}
}

// LimitSize makes req ask for at most limit bytes.
func LimitSize(req *sched.Request, limit int64) {
	asked := req.MaxResponseBytes
	if text, ok := req.Options[keyMaxBytes]; ok && asked == 0 {
		asked, _ = strconv.ParseInt(text, 10, 64) // the server refuses a bad one by name
	} else if asked == 0 {
		asked = math.MaxInt64
	}
	if asked > limit {
		req.MaxResponseBytes = limit
	}
}

// A PayloadDecoder fills req from a compact-Thrift BrokerRequest.
type PayloadDecoder func(payload []byte, req *sched.Request) error

// Decode fills req from msg, whose map it takes over. It sets req.ID first, so
// that an error can still be answered. decodePayload may be nil.
func Decode(msg *pb.ServerRequest, req *sched.Request, decodePayload PayloadDecoder) (Action, error) {
	keys := msg.GetMetadata()
	req.Query, req.Segments, req.Options = msg.GetSql(), msg.GetSegments(), keys

	action := Answer
	if takeFlag(keys, keyStreaming) {
		action = Stream
	}
	if takeFlag(keys, keyCancel) {
		action = Cancel
	}
	if err := takeRequestID(req); err != nil {
		return action, err
	}
	switch kind, _ := take(keys, keyPayloadType); {
	case action == Cancel: // refusing its payload would answer the id twice
		return action, nil
	case kind == "" || strings.EqualFold(kind, "sql"):
		return action, nil
	case kind == pingPayload:
		return action, ErrPing
	case strings.EqualFold(kind, boundQueryType):
		return action, DecodeBoundQuery(msg.GetPayload(), req)
	case !strings.EqualFold(kind, "brokerRequest"):
		return action, fmt.Errorf("%s is %.40q, not boundQuery, sql or brokerRequest", keyPayloadType, kind)
	case decodePayload == nil:
		return action, errors.New("this server takes SQL text, not a brokerRequest payload")
	default:
		return action, decodePayload(msg.GetPayload(), req)
	}
}

// ApplyOptions moves the keys that stand for fields out of req.Options and into those fields.
func ApplyOptions(req *sched.Request) (err error) {
	keys := req.Options
	if len(keys) == 0 {
		return nil
	}
	takeText := func(key string, field *string) {
		if text, _ := take(keys, key); text != "" {
			*field = strings.Clone(text) // the gate may keep a name long after its frame
		}
	}
	takeNumber := func(key string, least int64, field *int64) {
		text, ok := take(keys, key)
		if !ok {
			return
		}
		n, parseErr := strconv.ParseInt(text, 10, 64)
		if parseErr != nil || n < least {
			err = fmt.Errorf("%s is %.40q, not an integer of at least %d", key, text, least)
			return
		}
		*field = n
	}
	if text, _ := take(keys, keyPriority); text != "" {
		req.Priority, err = gate.ParsePriority(text)
	}
	takeText(keyPool, &req.Pool)
	takeText(keyGroup, &req.Group)
	takeText(keyWorkload, &req.Workload)
	takeNumber(keyMemory, 0, &req.MemoryEstimate)
	takeNumber(keyMaxBytes, 1, &req.MaxResponseBytes)
	req.Secondary = takeFlag(keys, keySecondary) || req.Secondary

	var millis int64
	takeNumber(keyTimeout, 1, &millis)
	if millis > 0 {
		req.Timeout = time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	}
	return err
}

func take(keys map[string]string, key string) (string, bool) {
	value, ok := keys[key]
	if ok {
		delete(keys, key)
	}
	return value, ok
}

func takeFlag(keys map[string]string, key string) bool {
	value, _ := take(keys, key)
	return strings.EqualFold(value, "true")
}
