package httpserver_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
)

func Example() {
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		b := res.Rows(datatable.Schema{{Name: "greeting", Type: datatable.TypeString}})
		b.String("hello, " + req.Query)
		return b.EndRow()
	}), sched.Config{})
	if err != nil {
		panic(err)
	}
	handler, err := httpserver.New(httpserver.Config{Scheduler: runner})
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/query", handler)

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/query?format=ndjson", strings.NewReader("world")))
	fmt.Println(response.Code, response.Body)
	// Output: 200 {"greeting":"hello, world"}
}
