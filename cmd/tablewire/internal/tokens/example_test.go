package tokens_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/tokens"
	"github.com/tablewire/tablewire/sched"
)

func ExampleList() {
	var list tokens.List
	if err := list.Load(strings.NewReader("example-token acme normal\n")); err != nil {
		log.Fatal(err)
	}
	who, err := list.Authenticate(context.Background(), sched.Peer{}, "example-token")
	fmt.Println(who.Group, who.MaxPriority, err)

	_, err = list.Authenticate(context.Background(), sched.Peer{}, "another")
	fmt.Println(err)
	// Output:
	// acme normal <nil>
	// the token is not known
}
