package sched

import (
	"strconv"
	"strings"
)

// combine returns the statistic of two tables' rows together.
func combine(key, earlier, later string) string {
	a, errA := strconv.ParseInt(earlier, 10, 64)
	b, errB := strconv.ParseInt(later, 10, 64)
	switch {
	case key == "sorted":
		return "false"
	case earlier == "true": // a limit that one table reached
		return earlier
	case errA != nil || errB != nil || strings.HasSuffix(key, "Id") || key == "table" || key == "workloadName":
		return later
	case strings.HasPrefix(key, "min") || strings.HasSuffix(key, "StartTimeMs"):
		return strconv.FormatInt(min(a, b), 10)
	case strings.HasSuffix(key, "Ms"): // the tables were made in parallel, so times do not add up
		return strconv.FormatInt(max(a, b), 10)
	default:
		return strconv.FormatInt(a+b, 10)
	}
}
