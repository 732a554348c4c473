package monitor

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

func render(stats gate.Stats, requests ...gate.RequestInfo) string {
	page := httptest.NewRecorder()
	writeJSON(page, newStatus(stats, requests))
	return page.Body.String()
}

func TestFormat(t *testing.T) {
	assert.JSONEq(t, `{
		"draining": false, "policy": "fcfs",
		"permits": {"limit": 4, "held": 1, "lent": 2}, "too_late": 9,
		"memory": {"limit_bytes": null, "in_use_bytes": 10, "stalled_bytes": 5, "growing": 3},
		"groups": [
			{"name": "", "configured": false, "weight": 1, "waiting": 0, "running": 0, "granted": 0, "refused": 0, "busy_seconds": 0, "wait_seconds": 0},
			{"name": "acme", "configured": true, "weight": 7, "waiting": 1, "running": 2, "granted": 3, "refused": 4, "busy_seconds": 60, "wait_seconds": 1}
		],
		"pools": [{
			"name": "default", "configured": true, "max_running": 3, "max_queued": 200, "max_memory_bytes": null,
			"local": {"running": 1, "queued": 1, "in_use_bytes": 10}, "cluster": {"running": 3, "queued": 1, "in_use_bytes": 30}
		}],
		"cluster": {"stale": true, "topic_age_seconds": 6},
		"nodes": [
			{"name": "a", "local": true, "stale": false, "pools": [{"name": "default", "running": 1, "queued": 1, "in_use_bytes": 10}]},
			{"name": "asleep", "local": false, "stale": true, "pools": []},
			{"name": "b", "local": false, "stale": true, "pools": [{"name": "default", "running": 2, "queued": 0, "in_use_bytes": 20}]}
		],
		"states": {"waiting": 1, "running": 0, "yielded": 0, "growing": 0, "resuming": 0, "sending": 0},
		"requests": [{
			"query": "SELECT 1", "pool": "default", "group": "acme", "priority": "low", "state": "waiting",
			"reason": {"cause": "pool_running", "message": "pool \"default\" has 3 running, limit 3"},
			"stalled": false, "age_seconds": 1.5, "estimated_bytes": 7, "actual_bytes": 0
		}],
		"omitted": {"pools": 0, "groups": 0, "nodes": 0, "node_entries": 0, "requests": 0}
	}`, render(gate.Stats{
		Policy: gate.FCFS, Permits: gate.PermitStats{Limit: 4, Inbound: 1, Lent: 2}, TooLate: 9,
		Memory:  gate.MemoryStats{LimitBytes: -1, InUseBytes: 10, StalledBytes: 5, Growing: 3},
		ByGroup: []gate.GroupStats{{Weight: 1}, {Name: "acme", Weight: 7, Waiting: 1, Running: 2, Granted: 3, Refused: 4, BusyTime: time.Minute, WaitTime: time.Second}},
		Pools: []gate.PoolStats{{
			Name: "default", Configured: true, MaxRunning: 3, MaxQueued: 200, MaxMemory: -1,
			Local: gate.Usage{Running: 1, Queued: 1, InUseBytes: 10}, Cluster: gate.Usage{Running: 3, Queued: 1, InUseBytes: 30},
		}},
		Cluster: &gate.ClusterStats{Node: "a", Stale: true, TopicAge: 6 * time.Second, Peers: []string{"asleep", "b"}, Entries: []gate.Entry{
			{Key: gate.Key{Pool: "default", Node: "b"}, Usage: gate.Usage{Running: 2, InUseBytes: 20}},
		}},
	}, gate.RequestInfo{
		Label: "SELECT 1", Pool: "default", Group: "acme", Priority: gate.Low, State: gate.StateWaiting, Age: 1500 * time.Millisecond,
		Reason: gate.Reason{Cause: gate.CausePoolRunning, Name: "default", Used: 3, Limit: 3}, EstimatedBytes: 7,
	}))
}

func TestTextStaysText(t *testing.T) {
	const query = "<script>\x1b[2J\x7f\u009b\u202e\U000e0001\"\n café"
	page := render(gate.Stats{}, gate.RequestInfo{Label: query + "\xff"})
	assert.Contains(t, page, `\u003cscript\u003e\u001b[2J\u007f\u009b\u202e\udb40\udc01\"\n café`)
	var got status
	require.NoError(t, json.Unmarshal([]byte(page), &got))
	assert.Equal(t, query+"\ufffd", got.Requests[0].Query)
}

func TestNodeWithOmittedEntriesIsNotShownAsIdle(t *testing.T) {
	c := &gate.ClusterStats{Peers: []string{"b", "c", "d"}, Entries: []gate.Entry{{Key: gate.Key{Pool: "default", Node: "c"}}}}
	for i := range maxNodeEntries {
		c.Entries = append(c.Entries, gate.Entry{Key: gate.Key{Pool: fmt.Sprint(i), Node: "b"}})
	}
	got := newStatus(gate.Stats{Cluster: c}, nil)
	require.Len(t, got.Nodes, 3)
	assert.Equal(t, node{Name: "d", Pools: []nodePool{}}, got.Nodes[2])
	assert.Equal(t, omitted{Nodes: 1, NodeEntries: 1}, got.Omitted)
}

func TestSizeIsBounded(t *testing.T) {
	long := strings.Repeat("é", 2000)
	stats := gate.Stats{Cluster: new(gate.ClusterStats)}
	var requests []gate.RequestInfo
	for i := range 5000 {
		name := fmt.Sprint(i, long)
		stats.Pools = append(stats.Pools, gate.PoolStats{Name: name})
		stats.Cluster.Entries = append(stats.Cluster.Entries, gate.Entry{Key: gate.Key{Pool: name, Node: name}})
		stats.Cluster.Peers = append(stats.Cluster.Peers, name, " idle"+name)
		requests = append(requests, gate.RequestInfo{Label: long, Group: long, State: gate.StateWaiting})
	}
	stats.Pools = append(stats.Pools, gate.PoolStats{Name: "ours", Configured: true})
	page := render(stats, append(requests, gate.RequestInfo{Label: "last", State: gate.StateRunning})...)
	assert.Less(t, len(page), 3<<20)

	var got status
	require.NoError(t, json.Unmarshal([]byte(page), &got))
	assert.Equal(t, omitted{Pools: 4001, Nodes: 8000, NodeEntries: 3000, Requests: 4900}, got.Omitted)
	assert.Equal(t, 5000, got.States[gate.StateWaiting])
	assert.NotEmpty(t, got.Nodes[1].Pools, "idle nodes do not crowd out busy ones")
	assert.Equal(t, "ours", got.Pools[0].Name)
	assert.Equal(t, strings.Repeat("é", 500)+"…", got.Requests[0].Query)
	assert.Equal(t, "last", got.Requests[100].Query)
}

func TestGroupsAreBounded(t *testing.T) {
	s := newStatus(gate.Stats{ByGroup: make([]gate.GroupStats, maxGroups+2)}, nil)
	assert.Len(t, s.Groups, maxGroups)
	assert.Equal(t, 2, s.Omitted.Groups)
}
