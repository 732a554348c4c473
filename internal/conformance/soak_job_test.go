package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A job is one request of a soak, and the fault that it is to meet.
type job struct {
	id       int64
	recipe   recipe
	request  sched.Request
	streamed bool
	// compressed asks for gzip, where the transport has it.
	compressed bool

	cancelAfter, deadline time.Duration
	leave                 bool         // the loop, after its first table
	hungUp                *atomic.Bool // set before the job's client is closed
	stall                 *stallPlan
}

func randomJob(random *rand.Rand) *job {
	j := &job{
		streamed:   random.IntN(2) == 0,
		compressed: random.IntN(6) == 0,
		recipe: recipe{
			Method: oneOf(random, byRows, byRows, byYielding, byParallel, byCache, byProxy),
			First:  random.Int64N(1 << 40),
			Parts:  1 + random.Int64N(4),
		},
		request: sched.Request{
			Priority:       oneOf(random, sched.Low, sched.Normal, sched.High),
			Pool:           oneOf(random, "", sidePool),
			Group:          oneOf(random, "a", "b", "c"),
			MemoryEstimate: oneOf[int64](random, 0, 0, 1<<20, 4<<20),
		},
	}
	j.recipe.PartRows = random.Int64N(oneOf[int64](random, 2, 10, 10, 100, 100, 500, 500, 2*keysPerMiB))
	if j.recipe.Method == byCache {
		j.recipe.First, j.recipe.Parts, j.recipe.PartRows = 0, min(j.recipe.Parts, cachedTables), cachedRows
	}
	soon := upTo(random, oneOf(random, time.Millisecond, 10*time.Millisecond, 50*time.Millisecond))
	switch random.IntN(20) {
	case 0, 1:
		j.cancelAfter = soon
	case 2:
		j.deadline = soon
	case 3:
		j.request.Timeout = soon
	case 4:
		j.leave, j.streamed = true, true
	case 5:
		j.recipe.Panic = true
	case 6:
		j.recipe.Fail = true
	case 7:
		j.request.MaxResponseBytes = 1 + random.Int64N(oneOf[int64](random, 1<<10, 32<<10, 1<<20))
	case 8, 9:
		j.recipe.Method, j.recipe.PartRows, j.recipe.Late = oneOf(random, byRows, byParallel), max(1, j.recipe.PartRows), true
		j.recipe.Panic = random.IntN(2) == 0
		j.recipe.Fail = !j.recipe.Panic
	}
	return j
}

// A gzipConn compresses its calls, and so gets compressed answers.
type gzipConn struct{ grpc.ClientConnInterface }

func (c gzipConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return c.ClientConnInterface.NewStream(ctx, desc, method, append(options, grpc.UseCompressor(gzip.Name))...)
}

var errLeft = errors.New("left the loop")

// fetch returns no error only for a response that is complete and right.
func (j *job) fetch(ctx context.Context, c client) (*verifier, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if j.cancelAfter > 0 {
		defer time.AfterFunc(j.cancelAfter, cancel).Stop()
	}
	if j.deadline > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, j.deadline)
		defer stop()
	}
	if plain, ok := c.(*grpcstream.Client); ok && j.compressed {
		c = &grpcstream.Client{Conn: gzipConn{plain.Conn}}
	}
	j.request.ID, j.request.Query = j.id, j.recipe.query()
	got := &verifier{recipe: j.recipe, id: j.id, seen: make([]int64, j.recipe.Parts)}
	read := j.readWhole
	if j.streamed {
		read = j.readStream
	}
	switch err := read(ctx, c, got); {
	case err != nil:
		return got, err
	case got.rows != j.recipe.rows():
		return got, fmt.Errorf("%w: it ended early, with no error", errWrong)
	case j.recipe.Panic || j.recipe.Fail:
		return got, fmt.Errorf("%w: the handler's failure was lost", errWrong)
	case !j.streamed && j.request.MaxResponseBytes > 0 && got.bytes > j.request.MaxResponseBytes:
		return got, fmt.Errorf("%w: %d bytes are over its limit", errWrong, got.bytes)
	}
	return got, nil
}

func (j *job) readWhole(ctx context.Context, c client, got *verifier) error {
	table, err := c.Query(ctx, &j.request)
	defer table.Release()
	_, isHTTP := c.(httpClient)
	_, isFlight := c.(flightClient)
	if (isHTTP || isFlight) && err != nil { // which stream even this, and so may have rows before the error
		return err
	}
	if (table == nil) == (err == nil) {
		return fmt.Errorf("%w: not exactly one of a table and an error (%w)", errWrong, err)
	}
	if err != nil {
		return err
	}
	return got.add(table)
}

func (j *job) readStream(ctx context.Context, c client, got *verifier) (outcome error) {
	for table, err := range c.Stream(ctx, &j.request) {
		if outcome != nil {
			return fmt.Errorf("%w: the stream went on after %w", errWrong, outcome)
		}
		outcome = err
		if err != nil {
			continue
		}
		if err := got.add(table); err != nil {
			return err
		}
		if j.leave {
			return errLeft
		}
		if j.stall != nil && j.stall.inLoop {
			j.stall.pause()
		}
	}
	return outcome
}

// successes are what a job shows by being answered in full.
func (j *job) successes() []event {
	events := []event{answeredWhole, j.recipe.Method}
	if j.streamed {
		events[0] = answeredStreamed
	}
	return events
}

// explain names the injected fault that accounts for err, if one does.
func (j *job) explain(err error, took time.Duration, limits hardships) (event, bool) {
	passed := func(delay time.Duration) bool { return delay > 0 && took >= delay }
	switch is := func(kind error) bool { return errors.Is(err, kind) }; {
	case is(errWrong):
		return "", false
	case is(errLeft):
		return leftLoop, true
	case is(context.Canceled) && passed(j.cancelAfter):
		return cancelled, true
	case is(context.DeadlineExceeded) && passed(j.deadline):
		return deadlinePassed, true
	case is(context.DeadlineExceeded) && passed(j.request.Timeout):
		return timedOut, true
	case j.recipe.Late && (is(errOwnLateRow) || is(sched.ErrInternal) && j.recipe.Panic || strings.Contains(err.Error(), errInjected.Error())):
		return wroteLate, true
	case is(sched.ErrInternal) && j.recipe.Panic:
		return panicked, true
	case strings.Contains(err.Error(), errInjected.Error()) && j.recipe.Fail:
		return handlerFailed, true
	case is(datatable.ErrTooLarge) && j.request.MaxResponseBytes > 0:
		return tooLarge, true
	case j.hungUp != nil && j.hungUp.Load() && (is(transport.ErrClientClosed) || status.Code(err) == codes.Canceled || isCutOff(err)):
		return disconnected, true
	case j.stall != nil && isCutOff(err):
		canBeShed := j.request.Priority < sched.High && passed(delivery.StallAfter) && (j.stall.fate == stallShed || limits&scarceMemory != 0)
		return stallCutOff, canBeShed || passed(soakWriteTimeout)
	case is(sched.ErrResourceLimit) && limits&scarceMemory != 0:
		return outOfMemory, true
	case is(sched.ErrOverloaded) && limits&shortQueue != 0:
		return overloaded, true
	case is(sched.ErrOverloaded) && (j.deadline > 0 || j.request.Timeout > 0) && strings.Contains(err.Error(), "it would need about"):
		return refusedEarly, true
	case is(sched.ErrQueueTimeout) && limits&hastyQueue != 0:
		return queueTimedOut, true
	case is(sched.ErrRejected) && limits&noSidePool != 0 && j.request.Pool == sidePool:
		return rejected, true
	}
	return "", false
}

// isCutOff reports whether err is what a reader gets when the server gives up on it.
func isCutOff(err error) bool {
	return !errors.Is(err, errWrong) && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
		status.Code(err) == codes.Unavailable || errors.Is(err, sched.ErrResourceLimit) && strings.Contains(err.Error(), "stalled"))
}
