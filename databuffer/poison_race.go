//go:build race

package databuffer

import "bytes"

var poisonedPage = [PageSize]byte(bytes.Repeat([]byte{0xDB}, PageSize))

// poison overwrites a freed page, so that a stale read shows.
func poison(page *[PageSize]byte) { *page = poisonedPage }
