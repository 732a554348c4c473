package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/pinotsql"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/sched"
)

// pinotServeFlags make the serve command answer a broker as the table's other servers do.
type pinotServeFlags struct {
	schemaFiles   []string
	segmentColumn string
}

func (f *pinotServeFlags) register(flags *pflag.FlagSet) {
	flags.Func("pinot-schema", "give Pinot's brokers the types and null defaults of the Pinot schema in this JSON `FILE`; may be repeated", func(text string) error {
		path, err := fileName(text)
		f.schemaFiles = append(f.schemaFiles, path)
		return err
	})
	flags.Func("pinot-segment-column", "give Pinot's brokers only the segments that they ask for; the column with this `NAME` has each row's", func(name string) error {
		if name == "" {
			return errors.New("want a column's name")
		}
		f.segmentColumn = name
		return nil
	})
}

func (f *pinotServeFlags) validate(db string) error {
	if db == "" && (len(f.schemaFiles) > 0 || f.segmentColumn != "") {
		return errors.New("--pinot-schema and --pinot-segment-column need --db FILE")
	}
	return nil
}

func (f *pinotServeFlags) handler(ctx context.Context, db *sqlitedb.DB) (sched.Handler, error) {
	h := &pinotsql.Handler{DB: db, SegmentColumn: f.segmentColumn}
	for _, path := range f.schemaFiles {
		document, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--pinot-schema: %w", err)
		}
		if err := h.AddSchema(ctx, document); err != nil {
			return nil, fmt.Errorf("--pinot-schema %s: %w", path, err)
		}
	}
	return h, nil
}
