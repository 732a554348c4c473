package etcdtopic

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/tablewire/tablewire/sched/gate"
)

// formatVersion changes only if older nodes must skip what newer ones write.
const formatVersion = 1

// A record is the value of a node's key. With all pools in one value, a
// heartbeat is one atomic write, clear of etcd's limit on a transaction's operations.
type record struct {
	Version int `json:"version"`
	// Writer tells a node's own writes from those of another with its name.
	Writer string `json:"writer"`
	// Pools leaves out those that are idle.
	Pools map[string]counts `json:"pools,omitempty"`
}

// counts is one pool's stored figures. It is a separate type from [gate.Entry], so that a
// change there cannot alter the stored format.
type counts struct {
	Running        int    `json:"running,omitempty"`
	Queued         int    `json:"queued,omitempty"`
	EstimatedBytes int64  `json:"estimated_bytes,omitempty"`
	ActualBytes    int64  `json:"actual_bytes,omitempty"`
	InUseBytes     int64  `json:"in_use_bytes,omitempty"`
	Turn           uint64 `json:"turn,omitempty"`
	Blocked        int    `json:"blocked,omitempty"`
}

func countsOf(e gate.Entry) counts {
	return counts{e.Running, e.Queued, e.EstimatedBytes, e.ActualBytes, e.InUseBytes, e.Turn, e.Blocked}
}

// blockedInRange holds if Blocked is a part of Queued, whose own range the gate checks.
func (c counts) blockedInRange() bool { return 0 <= c.Blocked && c.Blocked <= c.Queued }

// entry converts c for the gate. Its version is etcd's revision, so the order of updates
// does not depend on any node's clock.
func (c counts) entry(key gate.Key, revision int64) gate.Entry {
	return gate.Entry{
		Key: key, Sequence: uint64(revision), Turn: c.Turn, Blocked: c.Blocked,
		Usage: gate.Usage{
			Running: c.Running, Queued: c.Queued,
			EstimatedBytes: c.EstimatedBytes, ActualBytes: c.ActualBytes, InUseBytes: c.InUseBytes,
		},
	}
}

func encode(writer string, pools map[string]counts) string {
	value, _ := json.Marshal(record{formatVersion, writer, pools}) // strings and integers cannot fail
	return string(value)
}

// decode does not check ranges, so that one pool's bad count does not hide the other pools.
func decode(kv *mvccpb.KeyValue) (record, error) {
	var r record
	switch err := json.Unmarshal(kv.Value, &r); {
	case err != nil:
		return record{}, err
	case r.Version != formatVersion:
		return record{}, fmt.Errorf("its version is %d, and this node reads %d", r.Version, formatVersion)
	case kv.Lease == 0:
		return record{}, errors.New("it has no lease, so it would count for ever")
	}
	return r, nil
}
