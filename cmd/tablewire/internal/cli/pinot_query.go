package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/sched"
)

// pinotQueryFlags are the query command's flags for a server of Pinot's own.
type pinotQueryFlags struct{ pinot, finalResults bool }

func pinotQueryFlagsOf(flags *pflag.FlagSet, req *sched.Request) *pinotQueryFlags {
	f := new(pinotQueryFlags)
	flags.BoolVar(&f.pinot, "pinot", false, "the server is Apache Pinot's own, at grpc://HOST:PORT")
	flags.BoolVar(&f.finalResults, "pinot-final-results", false, "ask that server for finished aggregates, not partial ones")
	flags.Func("segments", "search the Pinot segments with these `NAMES`, separated by commas; may be repeated", func(text string) error {
		names := strings.Split(text, ",")
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
		if slices.Contains(names, "") || !utf8.ValidString(text) {
			return errors.New("want names in UTF-8, separated by commas")
		}
		req.Segments = append(req.Segments, names...)
		return nil
	})
	return f
}

func (f *pinotQueryFlags) validate(urls []endpoint.URL) error {
	if f.finalResults && !f.pinot {
		return errors.New("--pinot-final-results needs --pinot")
	}
	for _, url := range urls {
		if f.pinot && url.Transport.Scheme != "grpc" {
			return fmt.Errorf("--pinot needs the server's gRPC port, as grpc://HOST:PORT, not %v", url)
		}
	}
	return nil
}

func (f *pinotQueryFlags) addTo(with endpoint.Credentials) endpoint.Credentials {
	with.Pinot, with.PinotFinalResults = f.pinot, f.finalResults
	return with
}
