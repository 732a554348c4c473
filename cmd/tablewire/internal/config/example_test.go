package config_test

import (
	"fmt"
	"strings"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/config"
)

func ExampleRead() {
	settings, err := config.Read(strings.NewReader("policy: fair\npermits: 8"), config.Flags{Permits: 2}, "")
	fmt.Println(settings.Policy, settings.Limits.Permits, err)

	_, err = config.Read(strings.NewReader("pools:\n  reports:\n    queue_timeout: 60"), config.Flags{}, "")
	fmt.Println(err)
	// Output:
	// fair 2 <nil>
	// line 3: pools.reports.queue_timeout: "60": want a duration such as 250ms or 30s
}
