package gate

import (
	"maps"
	"slices"
	"sync"
)

// A Hub joins gates in one process, for tests and simulations. The zero value is ready.
type Hub struct {
	mu      sync.Mutex
	entries map[Key]Entry
	members map[*HubTopic]struct{}
}

// A HubTopic is one node's [Topic] on a [Hub].
type HubTopic struct {
	hub    *Hub
	own    map[Key]Entry
	unread map[Key]Entry // nil when a snapshot is due
	cutOff bool
}

// Join returns a topic for one more node.
func (h *Hub) Join() *HubTopic {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.members == nil {
		h.entries, h.members = map[Key]Entry{}, map[*HubTopic]struct{}{}
	}
	t := &HubTopic{hub: h, own: map[Key]Entry{}}
	h.members[t] = struct{}{}
	return t
}

func (h *Hub) publish(e Entry) {
	if known, ok := h.entries[e.Key]; ok && !e.supersedes(known) || !ok && e.Deleted {
		return
	}
	h.entries[e.Key] = e
	if e.Deleted {
		delete(h.entries, e.Key)
	}
	for t := range h.members {
		if t.unread != nil {
			t.unread[e.Key] = e
		}
	}
}

// Exchange implements [Topic].
func (t *HubTopic) Exchange(changed []Entry) Update {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, member := h.members[t]; !member || t.cutOff {
		return Update{}
	}
	for _, e := range changed {
		t.own[e.Key] = e
		h.publish(e)
	}
	if t.unread == nil {
		t.unread = map[Key]Entry{}
		return Update{InTouch: true, Snapshot: true, Entries: slices.Collect(maps.Values(h.entries))}
	}
	defer clear(t.unread)
	return Update{InTouch: true, Entries: slices.Collect(maps.Values(t.unread))}
}

// SetCutOff simulates a network partition. While cut off, the node sends and receives
// nothing, and the other nodes keep its last entries.
func (t *HubTopic) SetCutOff(cutOff bool) {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	t.cutOff = cutOff
	if cutOff {
		t.unread = nil
	}
}

// Leave simulates the node's death: its entries are deleted, and its later exchanges are
// ignored.
func (t *HubTopic) Leave() {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.members, t)
	for _, e := range t.own {
		e.Deleted = true
		h.publish(e)
	}
	clear(t.own)
}
