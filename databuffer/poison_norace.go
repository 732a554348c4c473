//go:build !race

package databuffer

func poison(*[PageSize]byte) {}
