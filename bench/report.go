package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A result is one comparison's figures. Scripts rely on its first five keys, so
// any other must be optional.
type result struct {
	Name        string            `json:"name"`
	Ours        figure            `json:"ours"`
	Rival       figure            `json:"rival"`
	Unit        string            `json:"unit"`
	Speedup     figure            `json:"speedup"`
	OursExtras  map[string]figure `json:"ours_extras,omitempty"`
	RivalExtras map[string]figure `json:"rival_extras,omitempty"`

	target  float64
	bounded bool
	missed  []string // the extras that miss their bounds
}

func newResult(c comparison, ours, rival sample) result {
	var missed []string
	for _, b := range c.bounds {
		b.addWorst(rival)
		if b.addWorst(ours) {
			missed = append(missed, b.extra)
		}
	}
	return result{
		Name:        c.name,
		Ours:        figure(ours.figure),
		Rival:       figure(rival.figure),
		Unit:        c.unit.symbol,
		Speedup:     figure(c.unit.speedup(ours.figure, rival.figure)),
		OursExtras:  asFigures(ours.extras),
		RivalExtras: asFigures(rival.extras),
		target:      c.target,
		bounded:     len(c.bounds) > 0,
		missed:      missed,
	}
}

// A figure prints with three significant digits, and never with an exponent.
type figure float64

func (f figure) String() string {
	if f == 0 {
		return "0"
	}
	wholeDigits := int(math.Floor(math.Log10(math.Abs(float64(f))))) + 1
	return strconv.FormatFloat(float64(f), 'f', max(3-wholeDigits, 0), 64)
}

func (f figure) MarshalJSON() ([]byte, error) { return json.Marshal(json.Number(f.String())) }

func asFigures(values map[string]float64) map[string]figure {
	figures := make(map[string]figure, len(values))
	for name, value := range values {
		figures[name] = figure(value)
	}
	return figures
}

// A reporter prints each result as soon as it is known.
type reporter func(result) error

func reportJSON(w io.Writer) reporter {
	encoder := json.NewEncoder(w)
	return func(r result) error { return encoder.Encode(r) }
}

// readResults reads what [reportJSON] wrote.
func readResults(path string) (results []result, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for lines := json.NewDecoder(bytes.NewReader(text)); lines.More(); {
		var r result
		if err := lines.Decode(&r); err != nil {
			return nil, fmt.Errorf("%s is not the output of -json: %w", path, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func reportTable(w io.Writer, rows []comparison) reporter {
	var nameWidth int
	for _, c := range rows {
		nameWidth = max(nameWidth, len(c.name))
	}
	line := func(name, ours, rival, unit, speedup, target, extras string) string {
		text := fmt.Sprintf("%-*s  %9s  %9s  %-7s  %7s  %-11s  %s", nameWidth, name, ours, rival, unit, speedup, target, extras)
		return strings.TrimRight(text, " ") + "\n"
	}
	header := line("NAME", "OURS", "RIVAL", "UNIT", "SPEEDUP", "TARGET", "ALSO (OURS, RIVAL)")
	return func(r result) error {
		_, err := io.WriteString(w, header+line(r.Name, r.Ours.String(), r.Rival.String(), r.Unit, r.Speedup.String(), r.verdict(), r.extras()))
		header = ""
		return err
	}
}

func (r result) verdict() string {
	target := fmt.Sprint(r.target)
	switch {
	case r.target != noTarget:
	case r.bounded:
		target = "each"
	default:
		return "none"
	}
	if float64(r.Speedup) < r.target || len(r.missed) > 0 {
		return target + " MISSED"
	}
	return target + " met"
}

// extras lists our extra figures, each with the rival's if it has one.
func (r result) extras() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(r.OursExtras)) {
		if isCase(name) {
			continue
		}
		part := name + " " + r.OursExtras[name].String()
		if rival, ok := r.RivalExtras[name]; ok {
			part += ", " + rival.String()
		}
		if slices.Contains(r.missed, name) {
			part += " MISSED"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}
