package transport_test

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A server's intake decides who may ask, and at what priority.
func ExampleServer_authentication() {
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, _ *sched.Result) error {
		fmt.Println("serving", req.Group, "at", req.Priority)
		return nil
	}), sched.Config{})
	check(err)
	server := &transport.Server{Scheduler: s, Intake: sched.Intake{
		Authenticate: func(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
			if token != "example-token" { // a real server would compare hashes, in constant time
				return sched.Identity{}, errors.New("unknown token")
			}
			return sched.Identity{Group: "acme", MaxPriority: new(sched.Normal)}, nil
		},
	}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	for _, token := range []string{"example-token", "another"} {
		client := &transport.Client{Address: listener.Addr().String(), Token: token}
		table, err := client.Query(context.Background(), &sched.Request{Priority: sched.High})
		table.Release()
		fmt.Println("denied:", errors.Is(err, sched.ErrDenied))
		check(client.Close())
	}
	// Output:
	// serving acme at normal
	// denied: false
	// denied: true
}
