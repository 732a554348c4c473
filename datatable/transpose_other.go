//go:build !amd64 || purego

package datatable

func scatter[T number](slots []byte, stride int, values []T) { plainScatter(slots, stride, values) }

func gather[T number](values []T, slots []byte, stride int) { plainGather(values, slots, stride) }
