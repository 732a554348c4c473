//go:build linux

// Footprint measures the memory that the servers need under long streams,
// stalled readers and idle connections.
//
// Usage:
//
//	go run ./footprint [-run REGEXP] [-gib SIZE]
//
// A scenario is named stream/ROUTE, stalled/ROUTE or idle/gnet. The routes are tcp,
// unix, tls, gnet, grpc, flight[/zstd], and http/csv, http/ndjson and http/arrow[/zstd].
//
// It exits with status 1 if a figure is over its limit.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
)

// A figure is one measurement, and the most that it should be.
type figure struct {
	what         string
	value, limit float64
	unit         string
}

type scenario struct {
	name string
	run  func() ([]figure, error)
}

func scenarios(c command, streamRows int64) (all []scenario) {
	for _, t := range c.transports() {
		all = append(all, scenario{"stream/" + t.name, func() ([]figure, error) { return longStream(c, t, streamRows) }})
	}
	for _, f := range foreignRoutes() {
		all = append(all, scenario{"stream/" + f.name, func() ([]figure, error) { return longForeignStream(c, f, streamRows) }})
	}
	for _, t := range c.transports() {
		all = append(all, scenario{"stalled/" + t.name, func() ([]figure, error) { return stalledReaders(c, c.stallTest(t)) }})
	}
	for _, f := range foreignRoutes() {
		all = append(all, scenario{"stalled/" + f.name, func() ([]figure, error) { return stalledReaders(c, f.stallTest()) }})
	}
	return append(all, scenario{"idle/gnet", idleConnections})
}

func main() {
	pattern := flag.String("run", "", "run only the scenarios whose names match `regexp`")
	gib := flag.Float64("gib", longGiB, "the `size` of a long stream, in GiB of tables")
	address := flag.String("hold", "", "only hold idle connections to `address`, as a child process")
	flag.Parse()
	log.SetFlags(0)
	var err error
	if *address != "" {
		err = hold(*address)
	} else {
		err = run(*pattern, rowsIn(*gib))
	}
	if err != nil {
		log.Fatal("footprint: ", err)
	}
}

func run(pattern string, streamRows int64) (err error) {
	chosen, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "footprint")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := buildCommand(dir)
	if err != nil {
		return err
	}
	var over []error
	for _, s := range scenarios(c, streamRows) {
		if !chosen.MatchString(s.name) {
			continue
		}
		figures, err := s.run()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, f := range figures {
			fmt.Printf("%-24s %-28s %8.1f %-4s limit %v\n", s.name, f.what, f.value, f.unit, f.limit)
			if f.value > f.limit {
				over = append(over, fmt.Errorf("%s: %s is over its limit", s.name, f.what))
			}
		}
	}
	return errors.Join(over...)
}
