// Responder serves cached results in a format of its own. A request frame is a
// verb (Whole, Stream or Cancel), an id and a count. A response frame is a kind
// (Part, End or Failure), the id, and 8-byte numbers or the failure's text.
//
//	go run ./responder
package main

import (
	"context"
	"encoding/binary"
	"flag"
	"log"
	"net"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

type cache struct {
	budget  databuffer.Budget
	mu      sync.Mutex
	results map[query]*databuffer.Buffer
}

func (c *cache) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	result, err := c.get(ctx, req.Body.(query))
	if err != nil {
		return err
	}
	defer result.Release()
	return res.Buffer(result)
}

func (c *cache) get(ctx context.Context, q query) (*databuffer.Buffer, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if result, ok := c.results[q]; ok {
		return result.Retain(), nil
	}
	w, number := databuffer.Writer{Account: databuffer.AccountFrom(ctx)}, make([]byte, 0, 8)
	defer w.Release()
	for n := range uint64(q.count) {
		if _, err := w.Write(binary.BigEndian.AppendUint64(number, n*n)); err != nil {
			return nil, err
		}
	}
	result := w.Finish()
	if result.MoveTo(&c.budget) == nil { // if the cache is full, the request goes on paying
		c.results[q] = result.Retain()
	}
	return result, nil
}

func main() {
	address := flag.String("listen", "127.0.0.1:8098", "the `address` to serve on")
	flag.Parse()
	scheduler, err := sched.New(&cache{budget: databuffer.Budget{Limit: 256 << 20}, results: map[query]*databuffer.Buffer{}}, sched.Config{})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", listener.Addr())
	log.Fatal((&transport.Server{Scheduler: scheduler, Codec: transport.Codec{Decode: decode, Encode: encode}}).Serve(listener))
}
