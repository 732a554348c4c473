package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// charted are the comparisons in the chart, and the labels of their sides.
var charted = []struct{ name, ours, rival string }{
	{"latency/grpc", "tablewire over gRPC", "Stock gRPC"},
	{"latency/flight", "tablewire over Flight", "arrow-go's Flight"},
}

// checkCharted spares a long run that could not end in a chart.
func checkCharted(chosen []comparison) error {
	for _, row := range charted {
		if !slices.ContainsFunc(chosen, func(c comparison) bool { return c.name == row.name }) {
			return fmt.Errorf("-chart needs %s, which -run leaves out", row.name)
		}
	}
	return nil
}

// writeChart takes the last result of each name.
func writeChart(path string, results []result) error {
	byName := map[string]result{}
	for _, r := range results {
		byName[r.Name] = r
	}
	var marks []mark
	for _, row := range charted {
		r := byName[row.name]
		if r.Ours <= 0 || r.Rival <= 0 || r.Unit != milliseconds.symbol {
			return fmt.Errorf("the chart needs the figures of %s", row.name)
		}
		marks = append(marks, mark{row.ours, r.Ours, oursColour}, mark{row.rival, r.Rival, rivalColour})
	}
	return os.WriteFile(path, []byte(drawChart(marks)), 0o644)
}

// A mark is one latency. It is a dot, since on a log scale a bar's length would mean nothing.
type mark struct {
	label        string
	milliseconds figure
	colour       string
}

const (
	oursColour, rivalColour             = "#0969da", "#bc4c00"
	textColour, quietColour, ruleColour = "#1f2328", "#59636e", "#d1d9e0"

	chartTitle    = "Median latency of an urgent request, beside full background load"
	chartSubtitle = "Small High requests, in the worst of the Low loads. Log scale; further left is better."

	chartWidth, plotLeft, plotRight, plotTop, rowHeight = 740, 190, 640, 76, 34
)

// drawChart gives the chart its own background, because an image cannot tell the colour of the page around it.
func drawChart(marks []mark) string {
	values := mapped(marks, func(m mark) float64 { return math.Log10(float64(m.milliseconds)) })
	least, most := math.Floor(slices.Min(values)), math.Floor(slices.Max(values))+1
	x := func(power float64) float64 { return plotLeft + (power-least)/(most-least)*(plotRight-plotLeft) }
	bottom := plotTop + rowHeight*len(marks)
	height := bottom + 38

	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif" font-size="14" fill="%s">`, chartWidth, height, textColour)
	add(`<title>%s</title>`, chartTitle)
	add(`<rect x="0.5" y="0.5" width="%d" height="%d" rx="6" fill="#ffffff" stroke="%s"/>`, chartWidth-1, height-1, ruleColour)
	add(`<text x="20" y="32" font-size="16" font-weight="bold">%s</text>`, chartTitle)
	add(`<text x="20" y="54" font-size="13" fill="%s">%s</text>`, quietColour, chartSubtitle)
	for power := least; power <= most; power++ {
		add(`<path d="M%.1f %dV%d" stroke="%s"/>`, x(power), plotTop, bottom, ruleColour)
		add(`<text x="%.1f" y="%d" font-size="12" text-anchor="middle" fill="%s">%s ms</text>`, x(power), bottom+20, quietColour, strconv.FormatFloat(math.Pow10(int(power)), 'f', -1, 64))
	}
	for i, m := range marks {
		y := plotTop + rowHeight*i + rowHeight/2
		add(`<text x="20" y="%d">%s</text>`, y+5, m.label)
		add(`<path d="M%d %dH%.1f" stroke="%s" stroke-dasharray="2 4"/>`, plotLeft, y, x(values[i]), m.colour)
		add(`<circle cx="%.1f" cy="%d" r="7" fill="%s"/>`, x(values[i]), y, m.colour)
		add(`<text x="%.1f" y="%d" font-weight="bold" fill="%s">%v ms</text>`, x(values[i])+12, y+5, m.colour, m.milliseconds)
	}
	add(`</svg>`)
	return svg.String()
}
