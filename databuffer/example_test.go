package databuffer_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/tablewire/tablewire/databuffer"
)

func Example() {
	budget := &databuffer.Budget{Limit: 1 << 20}
	w := databuffer.Writer{Account: budget}
	defer w.Release()
	if _, err := w.WriteString(strings.Repeat(".", 40_000) + "the end\n"); err != nil {
		log.Panic(err)
	}
	whole := w.Finish()
	fmt.Println(budget.InUse()/databuffer.PageSize, "pages")

	tail := whole.Slice(40_000, whole.Len())
	defer tail.Release()
	whole.Release()
	fmt.Println(budget.InUse()/databuffer.PageSize, "page")

	if _, err := tail.WriteTo(os.Stdout); err != nil {
		log.Panic(err)
	}
	// Output:
	// 3 pages
	// 1 page
	// the end
}
