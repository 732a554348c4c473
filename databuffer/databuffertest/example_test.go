package databuffertest_test

import (
	"fmt"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

func ExampleSplit() {
	buf := databuffertest.Split([]byte("abcdefgh"), 1, 2)
	defer buf.Release()
	for segment := range buf.BorrowSegments() {
		fmt.Printf("[%s]", segment)
	}
	// Output: [a][bc][d][ef][g][h]
}
