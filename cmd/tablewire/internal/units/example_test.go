package units_test

import (
	"fmt"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/units"
)

func ExampleParseSize() {
	for _, text := range []string{"4KiB", "1.5 MB", "1G"} {
		fmt.Println(units.ParseSize(text))
	}
	// Output:
	// 4096 <nil>
	// 1500000 <nil>
	// 0 want a size such as 4096, 256MiB or 1.5GB
}
