package transport

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/internal/wire"
)

// A NodeConfig says how [Nodes] connect. The zero value works.
type NodeConfig struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Network is as for [net.Dial]. Empty means "tcp".
	Network string
	// TLS, if set, makes every connection speak TLS.
	TLS *tls.Config
	// Token is as in [Client].
	Token string
	// MaxTableBytes is as in [Client].
	MaxTableBytes int
	// PingInterval is how long a connection may be quiet before it is pinged, how
	// long the server has to answer, and how long a dial may take. Zero means 10 seconds.
	PingInterval time.Duration
}

// Nodes returns a client of each address, for [failover.New]. Unlike a plain
// [Client] they ping their servers. So they notice a connection that has gone
// silent, and a server that shuts down tells them which requests it never ran.
func Nodes(addresses []string, config NodeConfig) ([]failover.Node, error) {
	if config.PingInterval < 0 {
		return nil, fmt.Errorf("transport: PingInterval is %v, and cannot be negative", config.PingInterval)
	}
	nodes := make([]failover.Node, len(addresses))
	for i, address := range addresses {
		if address == "" {
			return nil, fmt.Errorf("transport: address %d of %d is empty", i+1, len(addresses))
		}
		nodes[i] = &Client{
			Address: address, Network: config.Network, TLS: config.TLS, Token: config.Token, MaxTableBytes: config.MaxTableBytes,
			pingInterval: cmp.Or(config.PingInterval, wire.DefaultPingInterval),
		}
	}
	return nodes, nil
}
