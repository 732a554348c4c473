package main

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
)

const textRowCount = 200_000

// A textFormat is how a plain handler writes rows, and how a check reads either side's.
type textFormat struct {
	name        string
	target      float64
	headerLines int
	write       func(out *bufio.Writer, rows textRows) error
	verify      func(body io.Reader, rows textRows) error
}

func httpComparisons() (all []comparison) {
	for _, format := range []textFormat{{"ndjson", 3, 0, writeNDJSON, verifyNDJSON}, {"csv", 2, 1, writeCSV, verifyCSV}} {
		row := func(suffix, workload string, target float64) comparison {
			return comparison{name: "http/" + format.name + suffix, unit: nanosecondsPerRow, target: target, setUp: func(f *fixture) (ours, rival side, err error) {
				return format.setUp(f, newJob(byRows, workload))
			}}
		}
		all = append(all, row("", "lineitem", format.target), row("/numeric", "numeric", noTarget), row("/mixed", "mixed", noTarget))
	}
	return all
}

func (t textFormat) setUp(f *fixture, j job) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(textRowCount))
	runner, err := sched.New(j.handler(data), sched.Config{})
	if err != nil {
		return ours, rival, err
	}
	handler, err := httpserver.New(httpserver.Config{Scheduler: runner})
	if err != nil {
		return ours, rival, err
	}
	if ours, err = t.download(f, handler, newTextRows(data)); err != nil {
		return ours, rival, err
	}
	rival, err = t.download(f, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		out := bufio.NewWriterSize(w, 128<<10) // as ours; net/http's own 4 KiB would mean many more system calls
		if t.write(out, newTextRows(data)) != nil || out.Flush() != nil {
			panic(http.ErrAbortHandler)
		}
	}), newTextRows(data))
	return ours, rival, err
}

// download's timed client only counts lines, so that the figure is the server's.
func (t textFormat) download(f *fixture, handler http.Handler, rows textRows) (side, error) {
	server := node.NewHTTPServer(handler)
	address, err := f.serve(server.Serve)
	if err != nil {
		return side{}, err
	}
	client, room := node.NewHTTPClient(address), make([]byte, 256<<10)
	f.cleanUp(func() { _, _ = client.Close(), server.Close() })
	post := func(read func(io.Reader) error) error { return client.Post(f.ctx, t.name, "rows", nil, read) }
	countLines := func(body io.Reader) error {
		var lines node.LineCounter
		_, err := io.CopyBuffer(&lines, body, room)
		return cmp.Or(err, expectRows(int(lines)-t.headerLines, rows.count))
	}
	return side{
		check: func() error { return post(func(body io.Reader) error { return t.verify(body, rows) }) },
		measure: func() (sample, error) {
			c, err := f.repeat(func() error { return post(countLines) })
			perRow := 1e9 / float64(rows.count)
			// Ours encodes on a second processor if one is idle, so its time is not its cost.
			return sample{c.seconds * perRow, map[string]float64{"cpu_ns_per_row": c.cpuSeconds * perRow}}, err
		},
	}, nil
}

func writeNDJSON(out *bufio.Writer, rows textRows) (err error) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i := 0; i < rows.count && err == nil; i++ {
		err = encoder.Encode(rows.object(i))
	}
	return err
}

func writeCSV(out *bufio.Writer, rows textRows) error {
	w := csv.NewWriter(out) // which takes out as its buffer
	err := w.Write(rows.names())
	for i := 0; i < rows.count && err == nil; i++ {
		err = w.Write(rows.record(i))
	}
	return err
}
