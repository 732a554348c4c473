package gate

import "time"

const maxSecondaryRunning = 5

// binaryWorkload is fcfs, with secondary requests kept to a small pool of their own.
type binaryWorkload struct{ fcfs }

func (binaryWorkload) rules(pool string) rules {
	if pool != SecondaryPool {
		return rules{}
	}
	return rules{secondary: true, limited: true, maxWaiting: 20, maxWait: 40 * time.Second}
}

// secondarySlots is the most secondary requests that may run. One permit is left for primary work.
func secondarySlots(permits int) int { return max(1, min(maxSecondaryRunning, permits-1)) }
