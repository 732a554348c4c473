package modeltest

import (
	"cmp"
	"slices"
	"time"
)

// This file keeps room for the most senior request that is growing large.

// A peak is the most that a request has outgrown its reservation by.
type peak struct {
	bytes int64
	at    time.Duration
}

func (m *model) excess(r *request) int64 { return m.footprint(r) - r.estimate }

func (m *model) isLarge(scope string, excess int64) bool { return excess > m.memoryLimit(scope)/128 }

func (m *model) noteGrowth(r *request) {
	for _, scope := range []string{r.Pool, node} {
		if !m.isLarge(scope, m.excess(r)) {
			continue
		}
		if !slices.Contains(r.large, scope) {
			r.large = append(r.large, scope)
		}
		if m.excess(r) > r.peak.bytes {
			r.peak = peak{m.excess(r), m.now}
		}
	}
}

// recentPeak returns the largest peak of the requests that ended in the last minute or so.
func (m *model) recentPeak(scope string) int64 {
	if p := m.growth.peaks[scope]; m.now < p.at+time.Minute {
		return p.bytes
	}
	return 0
}

func (m *model) rememberPeak(r *request) {
	for _, scope := range r.large {
		if r.peak.bytes >= m.recentPeak(scope) {
			m.growth.peaks[scope] = peak{r.peak.bytes, m.now}
		}
	}
}

func (m *model) mustLeaveRoom(scope string, r *request, more int64) bool {
	taken := m.bytes(r) + more - r.estimate
	large := m.where(func(other *request) bool { return other != r && other.begun() && slices.Contains(other.large, scope) })
	slices.SortFunc(large, bySeniority)
	first := slices.IndexFunc(large, func(other *request) bool { return other.demand != nil || m.now-other.peak.at < time.Second })
	if !m.isLarge(scope, taken) || first < 0 || bySeniority(r, large[first]) < 0 {
		return false
	}
	leader := large[first]
	for _, junior := range large[first+1:] {
		taken += m.excess(junior)
	}
	share := m.share(scope, leader.Priority)
	kept := max(share/2, min(m.recentPeak(scope)+share/6, share))
	if leader.costly {
		kept = share
	}
	kept = min(kept, m.memoryLimit(leader.Pool), cmp.Or(m.pools[leader.Pool].MaxRequestMemory, unlimited))
	if taken <= share-kept {
		return false
	}
	m.reached["left headroom"]++
	return true
}
