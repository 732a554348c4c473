package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// A soak's row is a function of its key, and each request has keys of its own,
// so bytes that stray from another response or a recycled page are noticed.
var keyedSchema = datatable.Schema{
	{Name: "key", Type: datatable.TypeLong},
	{Name: "label", Type: datatable.TypeString},
	{Name: "noise", Type: datatable.TypeBytes},
}

const (
	noiseOffsets  = 65521
	maxNoiseBytes = 1021
	keysPerMiB    = 2000 // roughly
)

var noise = func() []byte {
	p := make([]byte, noiseOffsets+maxNoiseBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}()

func labelOf(key int64) string { return strconv.FormatInt(key/4, 36) }
func noiseOf(key int64) []byte { return noise[key%noiseOffsets:][:key*31%maxNoiseBytes] }

// A method is how the handler makes its answer.
type method = event

const (
	byRows     method = "built row by row"
	byYielding method = "built with Yield"
	byParallel method = "built with Parallel"
	byCache    method = "forwarded from a cache"
	byProxy    method = "forwarded from a server"
)

const (
	injectedPanic = "an injected panic"
	cachedTables  = 3
	cachedRows    = 700 // in each
)

var errInjected = errors.New("an injected error")

// A recipe tells the handler what to do. It travels as the query.
type recipe struct {
	Method method
	// The answer is Parts runs of PartRows consecutive keys, from First on.
	First, Parts, PartRows int64
	// Panic and Fail strike inside the middle row, or at the end if no rows are built.
	Panic, Fail bool
	// Late has the strike leave a goroutine behind that goes on writing.
	Late bool
}

func (r recipe) rows() int64 { return r.Parts * r.PartRows }

func (r recipe) query() string {
	text, err := json.Marshal(r)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func (r recipe) strike() error {
	if r.Panic {
		panic(injectedPanic)
	}
	if r.Fail {
		return errInjected
	}
	return nil
}

// writeLate goes on from the middle of a row until b refuses, with cells that no
// verifier accepts. The handler touches b no more, so a race on it is the library's.
func writeLate(b *datatable.Builder, after time.Duration) {
	time.Sleep(after)
	for err := error(nil); err == nil; b.Long(-1) {
		b.String("late")
		b.Bytes(noise[:maxNoiseBytes])
		err = b.EndRow()
	}
}

func (r recipe) writePart(b *datatable.Builder, part int64) error {
	for i := range r.PartRows {
		key := r.First + part*r.PartRows + i
		b.Long(key)
		if key == r.First+r.rows()/2 {
			if r.Late {
				go writeLate(b, time.Duration(key%4)*time.Millisecond)
			}
			if err := r.strike(); err != nil {
				return err
			}
		}
		b.String(labelOf(key))
		b.Bytes(noiseOf(key))
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

type jobHandler struct {
	cache     []*datatable.Table
	upstreams []client
}

func newJobHandler(t *testing.T) *jobHandler {
	h := new(jobHandler)
	for part := range int64(cachedTables) {
		b := datatable.NewBuilder(t.Context(), keyedSchema, datatable.Options{})
		require.NoError(t, recipe{PartRows: cachedRows}.writePart(b, part))
		buf, err := b.Finish()
		require.NoError(t, err)
		table, err := datatable.Decode(buf)
		buf.Release()
		require.NoError(t, err)
		t.Cleanup(table.Release)
		h.cache = append(h.cache, table)
	}
	upstream := settings{scheduler: runner(t, new(jobHandler).Handle), logger: quiet}
	h.upstreams = []client{startTCP(t, upstream).connect(), startGRPC(t, upstream).connect()}
	return h
}

func (h *jobHandler) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	var r recipe
	err := json.Unmarshal([]byte(req.Query), &r)
	switch {
	case err != nil:
	case r.Method == byParallel:
		err = res.Parallel(keyedSchema, int(r.Parts), func(_ context.Context, part int, b *datatable.Builder) error {
			return r.writePart(b, int64(part))
		})
	case r.Method == byProxy:
		err = h.proxy(ctx, r, res)
	default:
		for part := int64(0); part < r.Parts && err == nil; part++ {
			err = h.addPart(r, part, res)
		}
	}
	if err != nil {
		return err
	}
	return r.strike()
}

func (h *jobHandler) addPart(r recipe, part int64, res *sched.Result) error {
	if r.Method == byCache {
		return res.Table(h.cache[part])
	}
	if r.Method == byYielding {
		if err := res.Yield(func() error { time.Sleep(time.Millisecond); return nil }); err != nil {
			return err
		}
	}
	return r.writePart(res.Rows(keyedSchema), part)
}

// proxy lets the random first key choose the upstream, and whether that streams.
func (h *jobHandler) proxy(ctx context.Context, r recipe, res *sched.Result) error {
	upstream := h.upstreams[r.First%2]
	req := &sched.Request{Query: recipe{Method: byRows, First: r.First, Parts: r.Parts, PartRows: r.PartRows}.query()}
	if r.First/2%2 == 0 {
		var table *datatable.Table
		defer func() { table.Release() }()
		if err := res.Yield(func() (err error) { table, err = upstream.Query(ctx, req); return err }); err != nil {
			return err
		}
		return res.Table(table)
	}
	for table, err := range upstream.Stream(ctx, req) {
		if err == nil {
			err = res.Table(table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// errWrong marks a response that no fault can excuse.
var errWrong = errors.New("wrong response")

// errOwnLateRow marks a row that a request's own late writer sent before its handler had returned.
var errOwnLateRow = errors.New("a row of the request's late writer")

// A verifier compares every cell of a response with what its recipe calls for,
// table by table, so the start of a stream that later fails is checked too.
type verifier struct {
	recipe      recipe
	id          int64
	seen        []int64 // rows of each part
	rows, bytes int64
}

func (v *verifier) add(table *datatable.Table) error {
	if id, _ := table.RequestID(); id != v.id {
		return fmt.Errorf("%w: a table of request %d", errWrong, id)
	}
	keys, keysErr := datatable.Read[int64](table, 0)
	labels, labelsErr := datatable.Read[string](table, 1)
	noises, noisesErr := datatable.ReadBorrowed(table, 2)
	if err := errors.Join(keysErr, labelsErr, noisesErr); err != nil {
		return fmt.Errorf("%w: %w", errWrong, err)
	}
	v.bytes += int64(table.Size())
	for row, key := range keys.All() {
		if v.recipe.Late && labels.At(row) == "late" {
			return errOwnLateRow
		}
		if !v.isNext(key - v.recipe.First) {
			return fmt.Errorf("%w: row %d has key %d", errWrong, v.rows, key)
		}
		if labels.At(row) != labelOf(key) || !bytes.Equal(noises.At(row), noiseOf(key)) {
			return fmt.Errorf("%w: row %d is corrupt", errWrong, v.rows)
		}
		v.rows++
	}
	return nil
}

// isNext allows only Parallel to interleave its parts.
func (v *verifier) isNext(index int64) bool {
	r := v.recipe
	if index < 0 || index >= r.rows() || r.Method != byParallel && index != v.rows {
		return false
	}
	seen := &v.seen[index/r.PartRows]
	*seen++
	return index%r.PartRows == *seen-1
}
