package fate_test

import (
	"errors"
	"fmt"

	"github.com/tablewire/tablewire/internal/fate"
)

func ExampleNeverRan() {
	refused := fate.NeverRan(errors.New("the queue is full"))
	fmt.Println(refused, fate.IsNeverRan(refused))

	// A handler that returns the error of a request of its own has itself run.
	fmt.Println(refused, fate.IsNeverRan(fate.Clear(refused)))
	// Output:
	// the queue is full true
	// the queue is full false
}
