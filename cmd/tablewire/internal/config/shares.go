package config

import (
	"errors"
	"strconv"

	"github.com/tablewire/tablewire/sched/gate"
)

const maxWeight = 10_000 // the most that the gate takes

func readGroup(n node) (g gate.GroupLimits, err error) {
	_, err = n.fields(map[string]reader{"weight": scalar(&g.Weight, between(1, maxWeight))})
	return g, err
}

func hasWeights(groups map[string]gate.GroupLimits) bool {
	for _, g := range groups {
		if g.Weight != 0 {
			return true
		}
	}
	return false
}

func readMinShare(n node) (map[gate.Priority]float64, error) {
	var normal, low float64
	_, err := n.fields(map[string]reader{"normal": scalar(&normal, parseShare), "low": scalar(&low, parseShare)})
	if err == nil && normal+low >= 1 {
		err = n.errorf("normal and low add up to %.4g; want less than 1, to leave time for high", normal+low)
	}
	return map[gate.Priority]float64{gate.Normal: normal, gate.Low: low}, err
}

func parseShare(text string) (float64, error) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && 0 < value && value < 1 {
		return value, nil
	}
	return 0, errors.New("want a number above 0 and below 1, such as 0.2")
}
