// Bench compares tablewire with its rivals, side by side.
//
// Usage:
//
//	go run . [-run REGEXP] [-json] [-rounds N] [-cpuprofile FILE] [-chart FILE]
//	go run . -chart FILE -from FILE
//
// An untimed pass first checks what each side delivers. Then the two take turns,
// and each figure is the median of its turns. A speedup above 1 means that
// tablewire is better. A missed target is shown, but only a failure to measure
// changes the exit status, since figures depend on the machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/tablewire/tablewire/bench/internal/node"
)

// comparisons lists every family, in the order of the table.
func comparisons() []comparison {
	return slices.Concat(buildComparisons(), structComparisons(), matrixComparisons(), pinotComparisons(), sendComparisons(),
		endToEndComparisons(), flightComparisons(), httpComparisons(), smallComparisons(), gateComparisons(),
		sliceComparisons(), latencyComparisons(), []comparison{tenantsComparison(), overloadComparison(), memoryComparison()})
}

func main() {
	node.RunIfChild()
	os.Exit(run(os.Args[1:], comparisons(), os.Stdout, os.Stderr))
}

// run returns the exit status: 1 for a failure, and 2 for a wrong call.
func run(args []string, all []comparison, stdout, stderr io.Writer) int {
	p := fullPlan()
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	pattern := flags.String("run", "", "run only the comparisons whose names match `regexp`")
	asJSON := flags.Bool("json", false, "print a line of JSON for each comparison")
	profile := flags.String("cpuprofile", "", "write a CPU profile of both sides to `file`")
	chart := flags.String("chart", "", "draw latency/grpc and latency/flight as an SVG in `file`")
	earlier := flags.String("from", "", "run nothing, and draw the chart from the output of -json in `file`")
	flags.IntVar(&p.rounds, "rounds", p.rounds, "turns that each side takes")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}

	chosen, err := choose(all, *pattern)
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; choose comparisons with -run", flags.Arg(0))
	case p.rounds < 1:
		err = fmt.Errorf("-rounds is %d, and must be at least 1", p.rounds)
	case *earlier != "" && *chart == "":
		err = errors.New("-from needs -chart")
	case *earlier == "" && *chart != "" && err == nil:
		err = checkCharted(chosen)
	}
	if err != nil {
		fmt.Fprintln(stderr, "bench:", err)
		return 2
	}

	report := reportJSON(stdout)
	if !*asJSON {
		report = reportTable(stdout, chosen)
	}
	var results []result
	if *earlier != "" {
		results, err = readResults(*earlier)
	} else {
		err = withProfile(*profile, func() error {
			return runAll(chosen, p, func(r result) error {
				results = append(results, r)
				return report(r)
			}, stderr)
		})
	}
	if *chart != "" && (err == nil || *earlier == "") { // another comparison's failure does not spoil it
		err = errors.Join(err, writeChart(*chart, results))
	}
	if err != nil {
		fmt.Fprintln(stderr, "bench:", err)
		return 1
	}
	return 0
}

func choose(all []comparison, pattern string) ([]comparison, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	var chosen []comparison
	var names []string
	for _, c := range all {
		names = append(names, c.name)
		if wanted.MatchString(c.name) {
			chosen = append(chosen, c)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-run %q matches none of %s", pattern, strings.Join(names, ", "))
	}
	return chosen, nil
}

// runAll goes on past a comparison that fails, so that the others still get their figures.
func runAll(chosen []comparison, p plan, report reporter, stderr io.Writer) (failures error) {
	for _, c := range chosen {
		r, err := c.run(context.Background(), p)
		if errors.Is(err, errSkipped) {
			fmt.Fprintf(stderr, "bench: %s: %v\n", c.name, err)
			continue
		}
		if err == nil {
			err = report(r)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return failures
}

func withProfile(path string, work func() error) (err error) {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}
