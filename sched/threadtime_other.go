//go:build !linux

package sched

import "time"

const hasThreadClock = false

func threadTime() time.Duration { return 0 }
