package monitor

import (
	"github.com/tablewire/tablewire/sched/gate"
)

// These bound the document, whatever clients and other nodes send.
const (
	maxRequestsPerState = 100
	maxPools            = 1000
	maxGroups           = 1000
	maxPeers            = maxNodeEntries // so that each entry that is shown has its node
	maxNodeEntries      = 2000           // one for each other node and pool
	maxQueryCharacters  = 500
	maxNameCharacters   = 128
)

// status and the types below are the format of /status. Fields may be added,
// but not renamed or removed. A nil limit means none.
type status struct {
	Draining bool               `json:"draining"`
	Policy   gate.Policy        `json:"policy"`
	Permits  permits            `json:"permits"`
	Memory   memory             `json:"memory"`
	Pools    []pool             `json:"pools"`
	Groups   []group            `json:"groups"`
	TooLate  uint64             `json:"too_late"`
	Cluster  *cluster           `json:"cluster"`
	Nodes    []node             `json:"nodes"`
	States   map[gate.State]int `json:"states"`
	Requests []request          `json:"requests"`
	Omitted  omitted            `json:"omitted"`
}

type permits struct {
	Limit *int `json:"limit"`
	Held  int  `json:"held"`
	Lent  int  `json:"lent"`
}

type memory struct {
	LimitBytes   *int64 `json:"limit_bytes"`
	InUseBytes   int64  `json:"in_use_bytes"`
	StalledBytes int64  `json:"stalled_bytes"`
	Growing      int    `json:"growing"`
}

type pool struct {
	Name           string `json:"name"`
	Configured     bool   `json:"configured"`
	MaxRunning     *int   `json:"max_running"`
	MaxQueued      *int   `json:"max_queued"`
	MaxMemoryBytes *int64 `json:"max_memory_bytes"`
	Local          usage  `json:"local"`
	Cluster        usage  `json:"cluster"`
}

// The group that is not configured has no name, and stands for all the others.
type group struct {
	Name        string  `json:"name"`
	Configured  bool    `json:"configured"`
	Weight      int     `json:"weight"`
	Waiting     int     `json:"waiting"`
	Running     int     `json:"running"`
	Granted     uint64  `json:"granted"`
	Refused     uint64  `json:"refused"`
	BusySeconds float64 `json:"busy_seconds"`
	WaitSeconds float64 `json:"wait_seconds"`
}

type usage struct {
	Running    int   `json:"running"`
	Queued     int   `json:"queued"`
	InUseBytes int64 `json:"in_use_bytes"`
}

type cluster struct {
	Stale           bool    `json:"stale"`
	TopicAgeSeconds float64 `json:"topic_age_seconds"`
}

type node struct {
	Name  string     `json:"name"`
	Local bool       `json:"local"`
	Stale bool       `json:"stale"`
	Pools []nodePool `json:"pools"`
}

type nodePool struct {
	Name string `json:"name"`
	usage
}

type request struct {
	Query          string     `json:"query"`
	Pool           string     `json:"pool"`
	Group          string     `json:"group"`
	Priority       string     `json:"priority"`
	State          gate.State `json:"state"`
	Reason         *reason    `json:"reason"`
	Stalled        bool       `json:"stalled"`
	AgeSeconds     float64    `json:"age_seconds"`
	EstimatedBytes int64      `json:"estimated_bytes"`
	ActualBytes    int64      `json:"actual_bytes"`
}

type reason struct {
	Cause   gate.Cause `json:"cause"`
	Message string     `json:"message"`
}

type omitted struct {
	Pools       int `json:"pools"`
	Groups      int `json:"groups"`
	Nodes       int `json:"nodes"`
	NodeEntries int `json:"node_entries"`
	Requests    int `json:"requests"`
}

func newStatus(stats gate.Stats, requests []gate.RequestInfo) status {
	s := status{
		Draining: stats.Closed,
		Policy:   stats.Policy,
		Permits:  permits{limit(stats.Permits.Limit), stats.Permits.Inbound, stats.Permits.Lent},
		Memory:   memory{limit(stats.Memory.LimitBytes), stats.Memory.InUseBytes, stats.Memory.StalledBytes, stats.Memory.Growing},
		TooLate:  stats.TooLate,
		Groups:   []group{},
		Pools:    []pool{},
		Nodes:    []node{{Local: true, Pools: []nodePool{}}},
		States:   map[gate.State]int{gate.StateWaiting: 0, gate.StateRunning: 0, gate.StateYielded: 0, gate.StateGrowing: 0, gate.StateResuming: 0, gate.StateSending: 0},
		Requests: []request{},
	}
	s.addPools(stats.Pools)
	s.addGroups(stats.ByGroup)
	if stats.Cluster != nil {
		s.addCluster(stats.Cluster)
	}
	for _, r := range requests {
		s.addRequest(r)
	}
	return s
}

// addPools puts the configured ones first, so that other nodes' pools cannot crowd them out.
func (s *status) addPools(pools []gate.PoolStats) {
	for _, configured := range []bool{true, false} {
		for _, p := range pools {
			if p.Configured == configured {
				s.addPool(p)
			}
		}
	}
}

func (s *status) addPool(p gate.PoolStats) {
	if len(s.Pools) == maxPools {
		s.Omitted.Pools++
		return
	}
	shown := pool{Name: shorten(p.Name, maxNameCharacters), Configured: p.Configured, Local: usageOf(p.Local), Cluster: usageOf(p.Cluster)}
	if p.Configured {
		shown.MaxRunning, shown.MaxQueued, shown.MaxMemoryBytes = limit(p.MaxRunning), limit(p.MaxQueued), limit(p.MaxMemory)
	}
	s.Pools = append(s.Pools, shown)
	if self := &s.Nodes[0]; p.Configured || shown.Local != (usage{}) {
		self.Pools = append(self.Pools, nodePool{shown.Name, shown.Local})
	}
}

func (s *status) addGroups(groups []gate.GroupStats) {
	s.Omitted.Groups = max(0, len(groups)-maxGroups)
	for _, g := range groups[:len(groups)-s.Omitted.Groups] {
		s.Groups = append(s.Groups, group{
			Name: shorten(g.Name, maxNameCharacters), Configured: g.Name != "", Weight: g.Weight, Waiting: g.Waiting, Running: g.Running,
			Granted: g.Granted, Refused: g.Refused, BusySeconds: g.BusyTime.Seconds(), WaitSeconds: g.WaitTime.Seconds(),
		})
	}
}

// addRequest lists r, up to a limit for each state, so that a long queue cannot crowd out
// the running requests.
func (s *status) addRequest(r gate.RequestInfo) {
	s.States[r.State]++
	if s.States[r.State] > maxRequestsPerState {
		s.Omitted.Requests++
		return
	}
	shown := request{
		Query: shorten(r.Label, maxQueryCharacters), Pool: shorten(r.Pool, maxNameCharacters), Group: shorten(r.Group, maxNameCharacters),
		Priority: r.Priority.String(), State: r.State, Stalled: r.Stalled, AgeSeconds: r.Age.Seconds(),
		EstimatedBytes: r.EstimatedBytes, ActualBytes: r.ActualBytes,
	}
	if r.Reason.Cause != "" {
		shown.Reason = &reason{r.Reason.Cause, r.Reason.String()}
	}
	s.Requests = append(s.Requests, shown)
}

func usageOf(u gate.Usage) usage { return usage{u.Running, u.Queued, u.InUseBytes} }

func limit[T int | int64](n T) *T {
	if n < 0 {
		return nil
	}
	return &n
}
