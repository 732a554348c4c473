package timeslice

import "time"

// Ran returns the time that handlers are taken to have run for.
func Ran() time.Duration { return time.Duration(network.backoff.ran.Load()) }
