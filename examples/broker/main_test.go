package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/examples/internal/loopback"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const servers, rowsEach = 20, 400_000 // 96 MB in all

// fleet's servers each answer with their own number. The last one fails if the query says so.
func fleet(t *testing.T) (b broker) {
	databuffertest.CheckLeaks(t)
	for n := range int32(servers) {
		b = append(b, loopback.Serve(t, sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
			schema := datatable.Schema{{Name: "server", Type: datatable.TypeInt}, {Name: "note", Type: datatable.TypeString}, {Name: "ok", Type: datatable.TypeBoolean}}
			switch last := n == servers-1; {
			case last && req.Query == "fail":
				return errors.New("disk on fire")
			case last && req.Query == "differ":
				schema[1].Name = "remark"
			}
			res.SetMetadata("numDocsScanned", "10")
			rows := res.Rows(schema)
			for range rowsEach {
				rows.Int(n)
				rows.String("x")
				rows.Bool(true)
				if err := rows.EndRow(); err != nil {
					return err
				}
			}
			return nil
		}), gate.Limits{}))
	}
	return b
}

func TestEveryServersRowsArrive(t *testing.T) {
	b := fleet(t)
	// A stream passes through a budget that could not hold it.
	for whole, memory := range map[bool]int64{true: 160 << 20, false: 64 << 20} {
		var counts [servers]int
		var scanned string
		_, err := loopback.Fetch(t, loopback.Serve(t, b, gate.Limits{Memory: memory}), new(sched.Request), whole, func(table *datatable.Table) {
			column, err := datatable.Read[int32](table, 0)
			require.NoError(t, err)
			for _, n := range column.All() {
				counts[n]++
			}
			scanned = table.Notes().Metadata["numDocsScanned"]
		})
		require.NoError(t, err)
		for _, count := range counts {
			assert.Equal(t, rowsEach, count)
		}
		assert.Equal(t, "200", scanned)
	}
}

func TestFailuresAreNeverHidden(t *testing.T) {
	b := fleet(t)
	client := loopback.Serve(t, b, gate.Limits{})
	for _, whole := range []bool{true, false} {
		rows, err := loopback.Fetch(t, client, &sched.Request{Query: "fail"}, whole, nil)
		assert.Equal(t, (servers-1)*rowsEach, rows)
		assert.ErrorContains(t, err, b[servers-1].Address)
		assert.ErrorContains(t, err, "disk on fire")

		_, err = loopback.Fetch(t, client, &sched.Request{Query: "differ"}, whole, nil)
		assert.ErrorContains(t, err, "two different schemas")
	}
	_, err := loopback.Fetch(t, loopback.Serve(t, b, gate.Limits{Memory: 64 << 20}), new(sched.Request), true, nil)
	assert.ErrorIs(t, err, sched.ErrResourceLimit)
}

func TestNoServersIsRefused(t *testing.T) {
	program := filepath.Join(t.TempDir(), "broker")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	output, err = exec.CommandContext(ctx, program, "-listen", "127.0.0.1:0").CombinedOutput()
	assert.EqualError(t, err, "exit status 1")
	assert.Contains(t, string(output), "name at least one server")
}
