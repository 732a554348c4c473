// Tablewire serves query results in pages, and reads them back. Run
// "tablewire help" for its commands.
package main

import (
	"context"
	"os"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
