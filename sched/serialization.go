package sched

import (
	"cmp"
	"runtime"
	"strconv"

	"github.com/tablewire/tablewire/databuffer"
)

const keySerializationTime = "responseSerializationCpuTimeNs"

// finishTimed is finishWhole with the CPU time that it took added to the statistics.
func (r *Result) finishTimed() (*databuffer.Buffer, error) {
	// The entry is there from the start, so that the size limit counts it.
	earlier := cmp.Or(r.metadata()[keySerializationTime], "0")
	r.notes.Metadata[keySerializationTime] = earlier

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := threadTime()
	table, err := r.finishWhole()
	took := threadTime() - start
	if err != nil {
		return nil, err
	}
	defer table.Release()
	r.notes.Metadata[keySerializationTime] = combine(keySerializationTime, earlier, strconv.FormatInt(took.Nanoseconds(), 10))
	return r.notes.Attach(table)
}
