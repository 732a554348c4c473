package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

const roleVariable = "TABLEWIRE_BENCH_ROLE"

// A role is what a child process does.
type role struct {
	Serve *Config
	Probe *Node
	Fetch string // the address of a Flight server
}

// A child is this program, run again. It answers each line of JSON with another, and ends with its input.
type child struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

func startChild(ctx context.Context, r role) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	c := &child{process: exec.CommandContext(ctx, program)}
	// Under the race detector a process would sleep for a second as it exits, and a test starts hundreds.
	c.process.Env = append(os.Environ(), roleVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
	c.process.Stderr = os.Stderr
	c.in, err = c.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := c.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.out = json.NewDecoder(out)
	return c, c.process.Start()
}

// Stop ends the process.
func (c *child) Stop() error { return errors.Join(c.in.Close(), c.process.Wait()) }

func ask[Answer, Question any](c *child, q Question) (a Answer, err error) {
	if err := json.NewEncoder(c.in).Encode(q); err != nil {
		return a, err
	}
	err = c.out.Decode(&a)
	return a, err
}

func answerAll[Question, Answer any](answer func(Question) (Answer, error)) error {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for in.More() {
		var q Question
		if err := in.Decode(&q); err != nil {
			return err
		}
		a, err := answer(q)
		if err != nil {
			return err
		}
		if err := out.Encode(a); err != nil {
			return err
		}
	}
	return nil
}

// RunIfChild returns at once, unless this package started the process. A program that uses it must call this first.
func RunIfChild() {
	text := os.Getenv(roleVariable)
	if text == "" {
		return
	}
	var r role
	err := json.Unmarshal([]byte(text), &r)
	switch {
	case r.Serve != nil:
		err = serve(*r.Serve)
	case r.Probe != nil:
		err = probeOnRequest(r.Probe)
	case r.Fetch != "":
		err = fetchOnRequest(r.Fetch)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench: child process:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
