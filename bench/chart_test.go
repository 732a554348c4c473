package main

import (
	"encoding/xml"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func latencies() []comparison {
	return []comparison{
		between("latency/grpc", milliseconds, scripted(0.1), scripted(10)),
		between("latency/flight", milliseconds, scripted(1), scripted(100)),
	}
}

func TestChartIsTheSameFromARunAndFromItsOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	var output strings.Builder
	require.Zero(t, run(strings.Fields("-json -chart run.svg"), latencies(), &output, os.Stderr))
	require.NoError(t, os.WriteFile("figures.json", []byte(output.String()), 0o600))
	require.Zero(t, run(strings.Fields("-from figures.json -chart again.svg"), scriptedComparisons(), io.Discard, os.Stderr))
	drawn, err := os.ReadFile("run.svg")
	require.NoError(t, err)
	again, err := os.ReadFile("again.svg")
	require.NoError(t, err)
	assert.Equal(t, string(drawn), string(again))

	type dot struct {
		X float64 `xml:"cx,attr"`
	}
	var svg struct {
		Texts []string `xml:"text"`
		Dots  []dot    `xml:"circle"`
	}
	require.NoError(t, xml.Unmarshal(drawn, &svg))
	assert.Subset(t, svg.Texts, []string{"Stock gRPC", "10.0 ms", "arrow-go's Flight", "0.1 ms", "1000 ms"})
	const decade = (plotRight - plotLeft) / 4.0
	assert.Equal(t, []dot{{plotLeft}, {plotLeft + 2*decade}, {plotLeft + decade}, {plotLeft + 3*decade}}, svg.Dots)
}

func TestChartNeedsItsFigures(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("some.json", []byte(`{"name":"latency/grpc","ours":1,"rival":2,"unit":"ms"}`), 0o600))
	require.NoError(t, os.WriteFile("table.txt", []byte("NAME OURS RIVAL"), 0o600))
	for args, want := range map[string]string{
		"-chart out.svg -run grpc":       "-chart needs latency/flight",
		"-chart out.svg -from some.json": "the chart needs the figures of latency/flight",
		"-chart out.svg -from table.txt": "table.txt is not the output of -json",
		"-from some.json":                "-from needs -chart",
	} {
		var stderr strings.Builder
		assert.NotZero(t, run(strings.Fields(args), latencies(), io.Discard, &stderr), args)
		assert.Contains(t, stderr.String(), want)
		assert.NoFileExists(t, "out.svg")
	}
}
