package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

func pinotComparisons() []comparison {
	// By default we stop looking for repeated strings where that does not pay. Pinot never stops.
	equalTerms := newJob(byRows, "mixed")
	equalTerms.canonical = true
	return []comparison{
		{name: "pinot/build/numeric", unit: nanosecondsPerRow, target: 4, setUp: newJob(byRows, "numeric").setUpPinotBuild},
		{name: "pinot/build/mixed", unit: nanosecondsPerRow, target: 2, setUp: equalTerms.setUpPinotBuild},
		{name: "pinot/build/mixed-default", unit: nanosecondsPerRow, target: noTarget, setUp: newJob(byRows, "mixed").setUpPinotBuild},
		{name: "pinot/read/numeric", unit: nanosecondsPerRow, target: 1.2, setUp: newJob(byRows, "numeric").setUpPinotRead},
		{name: "pinot/read/mixed", unit: nanosecondsPerRow, target: 2, setUp: newJob(byRows, "mixed").setUpPinotRead},
	}
}

func (j job) setUpPinotBuild(f *fixture) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(workloadRows))
	java, err := j.startJava(f, data)
	if err != nil {
		return ours, rival, err
	}
	rival, err = java.side(f, "build", func() error {
		return verify(j.workload, data.Len(), func(visit func(*datatable.Table) error) error {
			return visitBytes(java.table, visit)
		})
	})
	if err != nil {
		return ours, rival, err
	}
	var size int
	err = j.build(f.ctx, data, true, func(table *databuffer.Buffer) error {
		size = table.Len()
		if j.canonical && !bytes.Equal(table.Bytes(), java.table) {
			return errors.New("our table differs from Pinot's, so the terms are not equal")
		}
		return nil
	})
	return withTableSize(j.buildSide(f, data, true), size), withTableSize(rival, len(java.table)), err
}

func withTableSize(s side, size int) side {
	return side{check: s.check, measure: func() (sample, error) {
		turn, err := s.measure()
		extras := map[string]float64{"table_megabytes": float64(size) / 1e6}
		maps.Copy(extras, turn.extras)
		return sample{turn.figure, extras}, err
	}}
}

// setUpPinotRead gives both sides the bytes that Pinot's builder makes.
func (j job) setUpPinotRead(f *fixture) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(workloadRows))
	java, err := j.startJava(f, data)
	if err != nil {
		return ours, rival, err
	}
	want, reader := digestOf(data), new(tableReader)
	read := func() error {
		return visitBytes(java.table, func(table *datatable.Table) error {
			got, err := reader.digest(table)
			return errors.Join(err, got.expect(want))
		})
	}
	rival, err = java.side(f, "read", func() error {
		got, err := java.ask("digest")
		return errors.Join(err, digest(got).expect(want))
	})
	return side{check: read, measure: f.perRow(data.Len(), read)}, rival, err
}

// A javaRival is a running PinotRival.java.
type javaRival struct {
	orders  io.Writer
	answers *bufio.Scanner
	rows    int
	table   []byte // as its builder makes it
}

func (j job) startJava(f *fixture, data workload.Data) (*javaRival, error) {
	classpath, err := os.ReadFile(filepath.Join("..", "testdata", "interop", "build", "classpath"))
	if _, missing := exec.LookPath("java"); err != nil || missing != nil {
		return nil, fmt.Errorf("%w: it needs Java, and the jars that `make interop` fetches", errSkipped)
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	f.cleanUp(func() { _ = os.RemoveAll(dir) })
	file := filepath.Join(dir, "table")
	if err := j.build(f.ctx, data, true, func(table *databuffer.Buffer) error { return os.WriteFile(file, table.Bytes(), 0o600) }); err != nil {
		return nil, err
	}

	// A large heap on huge pages, touched beforehand, under the collector with the best throughput.
	// Only Linux knows the option for huge pages.
	heap := fmt.Sprintf("%dm", max(256, f.sized(4096)))
	cmd := exec.Command("java", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch", "-Xms"+heap, "-Xmx"+heap,
		"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseTransparentHugePages",
		"-cp", string(bytes.TrimSpace(classpath)), filepath.Join("java", "PinotRival.java"), file)
	var messages bytes.Buffer
	cmd.Stderr = &messages
	orders, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	stop := func() { _, _ = orders.Close(), cmd.Wait() }
	f.cleanUp(stop)
	java := &javaRival{orders: orders, answers: bufio.NewScanner(answers), rows: data.Len()}
	if _, err := java.ask("write"); err != nil {
		stop()
		return nil, fmt.Errorf("%w: %s", err, messages.Bytes())
	}
	java.table, err = os.ReadFile(file)
	return java, err
}

func (j *javaRival) ask(order string) (int64, error) {
	if _, err := fmt.Fprintln(j.orders, order); err != nil {
		return 0, err
	}
	for j.answers.Scan() { // past what its libraries log
		if answer, ok := strings.CutPrefix(j.answers.Text(), "answer "); ok {
			return strconv.ParseInt(answer, 10, 64)
		}
	}
	return 0, errors.New("the Java process ended")
}

// side first warms the compiler up, for as long as twenty turns.
func (j *javaRival) side(f *fixture, verb string, check func() error) (side, error) {
	_, err := j.ask(fmt.Sprint(verb, " ", 20*f.turnTime.Milliseconds()))
	return side{check: check, measure: func() (sample, error) {
		nanos, err := j.ask(fmt.Sprint(verb, " ", f.turnTime.Milliseconds()))
		return sample{figure: float64(nanos) / float64(j.rows)}, err
	}}, err
}
