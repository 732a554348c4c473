//go:build !amd64 || purego

package datatable

type lane = plainLane

func newLane[T number](values []T, offset int) lane { return newPlainLane(values, offset) }

func scatterLanes(slots []byte, stride int, lanes []lane, start, n int) {
	for _, scatter := range lanes {
		scatter(slots, stride, start, n)
	}
}

func scatter[T number](slots []byte, stride int, values []T) { plainScatter(slots, stride, values) }

func gather[T number](values []T, slots []byte, stride int) { plainGather(values, slots, stride) }

func gatherBytes(values []byte, size int, slots []byte, stride int) {
	plainGatherBytes(values, size, slots, stride)
}

func gatherSlots(values []uint64, size int, slots []byte, stride int) {
	plainGatherSlots(values, size, slots, stride)
}
