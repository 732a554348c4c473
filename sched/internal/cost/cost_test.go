package cost

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const ms = time.Millisecond

func keyOf(query string) Key { return Request{Query: query}.Key() }

func TestEstimateFollowsRecentCostsAndExpires(t *testing.T) {
	var h History
	now, key := time.Now(), keyOf("q")
	assert.Zero(t, h.Estimate(key, now))
	h.Record(key, 20*ms, now)
	h.Record(key, 40*ms, now)
	assert.Equal(t, Estimate{30 * ms, 52 * ms}, h.Estimate(key, now))

	h.Record(key, ms, now)
	assert.Equal(t, Estimate{3 * ms, 7 * ms}, h.Estimate(key, now), "the cheap are not judged by the dear")
	for range window {
		h.Record(key, 8*ms, now)
	}
	assert.Equal(t, Estimate{8 * ms, 12 * ms}, h.Estimate(key, now.Add(life-1)))
	assert.Zero(t, h.Estimate(key, now.Add(life)))
}

func TestShapeSpeaksOnlyOnceItHasComeWithManyValues(t *testing.T) {
	var h History
	now := time.Now()
	for range 100 {
		h.Record(keyOf("limit 1000000"), time.Second, now)
	}
	assert.Zero(t, h.Estimate(keyOf("limit 10"), now))
	for i := range window {
		h.Record(keyOf(fmt.Sprint("limit ", i)), 10*ms, now)
	}
	assert.Equal(t, 10*ms, h.Estimate(keyOf("limit 10"), now).Typical)
}

func TestKeys(t *testing.T) {
	base := Request{Query: "SELECT a FROM t WHERE id = 12 AND name = 'x' AND k = 0a1f"}
	for _, other := range []Request{
		{Query: "SELECT a FROM t WHERE id = 3456 AND name = 'some one' AND k = beef9"},
		{Query: base.Query, Options: map[string]string{"rows": "1"}},
		{Query: base.Query, Segments: []string{"s"}},
	} {
		assert.Equal(t, base.Key().shape, other.Key().shape, "%+v", other)
		assert.NotEqual(t, base.Key().exact, other.Key().exact, "%+v", other)
	}
	for _, other := range []Request{{Query: "SELECT b FROM t"}, {Query: base.Query, Pool: "p"}, {Query: base.Query, Group: "g"}} {
		assert.NotEqual(t, base.Key().shape, other.Key().shape, "%+v", other)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var h History
	for i := range 10 * slots {
		h.Record(Request{Group: fmt.Sprint(i)}.Key(), ms, time.Now())
	}
	assert.LessOrEqual(t, len(h.exact), slots)
	assert.LessOrEqual(t, len(h.shapes), slots)
}

func TestKeysThatFitDoNotDisplaceEachOther(t *testing.T) {
	var h History
	now := time.Now()
	for i := range slots {
		h.Record(keyOf(fmt.Sprint(i)), time.Duration(i+1), now)
	}
	for i := range slots {
		assert.EqualValues(t, i+1, h.Estimate(keyOf(fmt.Sprint(i)), now).Typical)
	}
}

func TestRequestThatWasCutShortOnlyRaisesTheEstimate(t *testing.T) {
	var h History
	now, key := time.Now(), keyOf("q")
	h.RecordCut(key, 10*ms, now)
	h.RecordCut(key, ms, now)
	assert.Equal(t, 20*ms, h.Estimate(key, now).Typical)
	h.Record(key, 12*ms, now)
	h.RecordCut(key, ms, now)
	assert.Equal(t, 12*ms, h.Estimate(key, now).Typical)
	h.RecordCut(key, 30*ms, now)
	assert.Equal(t, 21*ms, h.Estimate(key, now).Typical)
}
