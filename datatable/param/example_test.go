package param_test

import (
	"fmt"

	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/sched"
)

func Example() {
	req := &sched.Request{
		Query:  "SELECT * FROM orders WHERE city = ? AND total > ?",
		Params: param.Positional(param.Text("O'Fallon"), param.Int(100)),
	}

	// In the handler, each getter says whether the value is of its kind.
	fmt.Println(req.Params[0].Value.Text())
	fmt.Println(req.Params[0].Value.Int())
	fmt.Println(req.Params[1].Value.Int())
	// Output:
	// O'Fallon true
	// 0 false
	// 100 true
}
