// Package etcdtopic shares the counts of a gate's pools through etcd, so that a
// pool's limits hold across many nodes. No request waits for etcd: while it is
// away, each node decides on the last counts that it heard.
//
// Each node keeps one key, under a lease, and watches the others:
//
//	/tablewire/nodes/NAME
//	{"version":1,"writer":"X7…/1","pools":{"default":{"running":2,"queued":9,"turn":4}}}
//
// Nodes of different releases read each other's keys, so the format only grows:
// readers ignore the fields that they do not know. docs/clusters.md defines it.
//
// A busy node writes once per heartbeat. etcd keeps every write until it is compacted,
// which by default is never: run it with auto-compaction.
//
// A write with one pool takes about 300 bytes of that history, and renewing the lease takes
// none. Nodes need no history. Compaction applies to all of an etcd's keys, so if its other
// users need a long one, give the cluster an etcd of its own.
//
// Every node hears every write. In simulation, 100 busy nodes make about 1,000 writes and
// 100,000 watch events a second. Such rates have not been tried on a real etcd.
//
// Make a [Topic] with [New], and give it to [gate.Config]. To read the code, start at
// topic.go, where the gate's heartbeat only exchanges counts in memory. In the background
// a session (session.go) writes them, watches the other nodes and renews the lease; any
// failure starts a new session. record.go is the stored format, view.go turns it into the
// gate's entries, and audit.go notices when etcd has been restored from a snapshot.
package etcdtopic
