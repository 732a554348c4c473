package etcdtopic_test

import (
	"context"
	"fmt"
	"log"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/tablewire/tablewire/sched/etcdtopic"
	"github.com/tablewire/tablewire/sched/gate"
)

// A node serves whether or not etcd answers, and here it never does.
func Example() {
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = time.Second
	client, err := clientv3.New(clientv3.Config{
		Endpoints:            []string{"http://127.0.0.1:0"},
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 5 * time.Second,
		DialOptions:          []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second})},
	})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	topic, err := etcdtopic.New(client, etcdtopic.Config{Node: "node-1"})
	if err != nil {
		log.Panic(err)
	}
	defer topic.Close()

	g, err := gate.New(gate.Config{Node: "node-1", Topic: topic, Limits: gate.Limits{
		Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(6)}},
	}})
	if err != nil {
		log.Panic(err)
	}

	ctx := context.Background()
	ticket, err := g.Acquire(ctx, gate.Request{})
	if err != nil {
		log.Panic(err)
	}
	pool := g.Stats().Pools[0]
	fmt.Println(pool.Cluster.Running, "of", pool.MaxRunning, "running in the cluster")
	ticket.Release()

	g.Close()
	if err := g.Wait(ctx); err != nil {
		log.Panic(err)
	}
	// Output: 1 of 6 running in the cluster
}
