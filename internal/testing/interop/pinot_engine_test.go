//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

// A fetcher returns a response's rows as text.
type fetcher func(t *testing.T, c *grpcstream.Client, req *sched.Request) ([]string, error)

func textRows(t *testing.T, table *datatable.Table) (lines []string) {
	rows, err := datatable.ReadRows(table)
	require.NoError(t, err)
	for _, row := range rows.All() {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(row...)))
	}
	return lines
}

func fetchWhole(t *testing.T, c *grpcstream.Client, req *sched.Request) ([]string, error) {
	table, err := c.Query(t.Context(), req)
	if table == nil {
		return nil, err
	}
	defer table.Release()
	return textRows(t, table), err
}

func fetchStream(t *testing.T, c *grpcstream.Client, req *sched.Request) (lines []string, _ error) {
	for table, err := range c.Stream(t.Context(), req) {
		if err != nil {
			return lines, err
		}
		lines = append(lines, textRows(t, table)...)
	}
	return lines, nil
}

// numbered returns records whose ids count from first.
func numbered(first, count int) string {
	records := make([]string, count)
	for i := range records {
		records[i] = fmt.Sprintf(`{"id": %d, "parity": %d}`, first+i, i%2)
	}
	return "[" + strings.Join(records, ",") + "]"
}

// Each case shows first what Pinot does by itself, and then what Client.Pinot makes of it.
func TestOurClientQueriesPinotsEngine(t *testing.T) {
	databuffertest.CheckLeaks(t)
	conn := dial(t, startJava(t).do(t, order{
		Verb: "host", Directory: t.TempDir(), Segments: map[string]string{"a": numbered(0, 100), "b": numbered(100, 100)},
		Schema: `{"schemaName": "t", "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}, {"name": "parity", "dataType": "INT"}]}`,
	}).Port)
	bare, client := &grpcstream.Client{Conn: conn}, &grpcstream.Client{Conn: conn, Pinot: true}
	final := &grpcstream.Client{Conn: conn, Pinot: true, PinotFinalResults: true}
	const everything = "SELECT id FROM t_OFFLINE LIMIT 1000"
	both := []string{"a", "b"}

	for name, fetch := range map[string]fetcher{"whole": fetchWhole, "streamed": fetchStream} {
		succeed := func(t *testing.T, c *grpcstream.Client, sql string, segments ...string) []string {
			rows, err := fetch(t, c, &sched.Request{Query: sql, Segments: segments})
			require.NoError(t, err, sql)
			return rows
		}
		t.Run(name+"/no segments", func(t *testing.T) {
			assert.Empty(t, succeed(t, bare, everything))
			assert.Equal(t, []string{"0"}, succeed(t, bare, "SELECT count(*) FROM t_OFFLINE"))
			for _, sql := range []string{everything, "SELECT count(*) FROM t_OFFLINE"} {
				_, err := fetch(t, client, &sched.Request{Query: sql})
				assert.ErrorContains(t, err, "names no segments", sql)
			}
			assert.Empty(t, succeed(t, client, "SELECT id FROM t_OFFLINE WHERE id < 0", both...))
		})
		t.Run(name+"/a segment named twice", func(t *testing.T) {
			assert.Len(t, succeed(t, bare, everything, "a", "a"), 200)
			assert.Len(t, succeed(t, client, everything, "a", "a"), 100)
		})
		t.Run(name+"/what the server lacks", func(t *testing.T) {
			for code, req := range map[datatable.Code]*sched.Request{
				datatable.CodeSegmentsMissing: {Query: everything, Segments: []string{"a", "c"}},
				datatable.CodeTableMissing:    {Query: "SELECT id FROM t"},
			} {
				_, err := fetch(t, client, req)
				var exception datatable.Exception
				require.ErrorAs(t, err, &exception)
				assert.Equal(t, code, exception.Code)
			}
		})
		t.Run(name+"/size limit", func(t *testing.T) {
			rows, err := fetch(t, bare, &sched.Request{Query: "SET maxServerResponseSizeBytes=1000; " + everything, Segments: both})
			require.NoError(t, err)
			assert.Len(t, rows, 200)
			_, err = fetch(t, client, &sched.Request{Query: everything, Segments: both, MaxResponseBytes: 1000})
			assert.ErrorIs(t, err, datatable.ErrTooLarge)
		})
		t.Run(name+"/final results", func(t *testing.T) {
			const sql = "SELECT avg(id), distinctcount(parity) FROM t_OFFLINE"
			assert.NotEqual(t, []string{"99.5 2"}, succeed(t, client, sql, both...))
			assert.Equal(t, []string{"99.5 2"}, succeed(t, final, sql, both...))
			assert.ElementsMatch(t, []string{"0 99", "1 100"}, succeed(t, final, "SELECT avg(id) FROM t_OFFLINE GROUP BY parity", both...))
		})
		t.Run(name+"/what is left to the caller", func(t *testing.T) {
			for sql, want := range map[string][]string{
				"SELECT id FROM t_OFFLINE LIMIT 3 OFFSET 5":                                 {"0", "1", "2"},
				"SELECT parity FROM t_OFFLINE ORDER BY id DESC LIMIT 2 OFFSET 1":            {"99 1", "98 0", "97 1"},
				"SELECT max(id) - min(id) FROM t_OFFLINE":                                   {"99 0"},
				"SELECT parity, max(id) FROM t_OFFLINE GROUP BY parity HAVING max(id) > 98": {"0 98", "1 99"},
			} {
				assert.ElementsMatch(t, want, succeed(t, final, sql, "a"), sql)
			}
			want := map[string]int{"whole": 150, "streamed": 200}[name]
			assert.Len(t, succeed(t, final, "SELECT id FROM t_OFFLINE LIMIT 150", both...), want)
		})
	}
}

// typedSchema has every type as a dimension, and each that can be as a metric and as a list.
func typedSchema(columnBasedNulls bool) string {
	fields := func(prefix, extra, types string) string {
		var specs []string
		for typ := range strings.FieldsSeq(types) {
			specs = append(specs, fmt.Sprintf(`{"name": "%s%s", "dataType": %q%s}`, prefix, strings.ToLower(typ), typ, extra))
		}
		return strings.Join(specs, ",")
	}
	return fmt.Sprintf(`{"schemaName": "t", "enableColumnBasedNullHandling": %t, "dimensionFieldSpecs": [%s, %s, %s, %s], "metricFieldSpecs": [%s],
		"dateTimeFieldSpecs": [{"name": "at", "dataType": "LONG", "format": "1:SECONDS:EPOCH", "granularity": "1:SECONDS"}]}`, columnBasedNulls,
		fields("d_", "", "INT LONG FLOAT DOUBLE BOOLEAN TIMESTAMP STRING JSON BYTES BIG_DECIMAL"),
		fields("l_", `, "singleValueField": false`, "INT LONG FLOAT DOUBLE BOOLEAN TIMESTAMP STRING"),
		fields("own_", `, "defaultNullValue": 7`, "INT DOUBLE STRING TIMESTAMP"),
		fields("required_", `, "notNull": true`, "INT"),
		fields("m_", "", "INT LONG FLOAT DOUBLE BYTES BIG_DECIMAL"))
}

const typedRecords = `[{
	"d_int": -1, "d_long": 9007199254740993, "d_float": 0.1, "d_double": 3, "d_boolean": true, "d_timestamp": "2024-02-29 12:00:00.5",
	"d_string": 12, "d_json": "{\"a\":1}", "d_bytes": "00ff", "d_big_decimal": "19.99",
	"l_int": [1, null, 2], "l_long": 5, "l_float": [0.5], "l_double": [1e300], "l_boolean": [true, false], "l_timestamp": [1700000000000], "l_string": ["é", ""],
	"own_int": "4", "own_double": 1.5, "own_string": "x", "own_timestamp": 1700000000009, "required_int": 1,
	"m_int": 1, "m_long": 2, "m_float": 3, "m_double": 4, "m_bytes": "01", "m_big_decimal": 6, "at": 1700000000
}, {"l_int": [], "l_string": []}, {}]`

// typedScript stores typedRecords in columns with no types, beside a row of another segment.
func typedScript() string {
	var columns []string
	for _, part := range strings.Split(typedSchema(false), `"name": "`)[1:] {
		name, _, _ := strings.Cut(part, `"`)
		columns = append(columns, fmt.Sprintf("value ->> '%s' AS %[1]s", name))
	}
	return fmt.Sprintf(`CREATE TABLE t AS SELECT 'segment_0' AS part, %s FROM json_each('%s');
		INSERT INTO t(part) VALUES ('segment_1')`, strings.Join(columns, ", "), typedRecords)
}

func TestTheCommandAnswersAsPinotsEngineDoes(t *testing.T) {
	j := startJava(t)
	for _, columnBasedNulls := range []bool{false, true} {
		schema, path := typedSchema(columnBasedNulls), filepath.Join(t.TempDir(), "t.json")
		require.NoError(t, os.WriteFile(path, []byte(schema), 0o600))
		port := j.do(t, order{Verb: "host", Directory: t.TempDir(), Schema: schema, Segments: map[string]string{"segment_0": typedRecords}}).Port
		theirs := peer{j, order{Verb: "submit", Port: port}}
		ours := peer{j, order{Verb: "route", Port: serveDatabase(t, typedScript(), "--pinot-schema", path, "--pinot-segment-column", "part")["pinot"]}}

		for _, sql := range []string{
			"SELECT * FROM t_OFFLINE",
			"SET enableNullHandling=true; SELECT * FROM t_OFFLINE",
			"SELECT m_int, $segmentName, d_string, m_int FROM t_OFFLINE LIMIT 2",
			"SELECT l_int FROM t_OFFLINE LIMIT 0",
		} {
			want, got := theirs.ask(t, sql)[0], ours.ask(t, sql)[0]
			require.Empty(t, want.Exceptions, sql)
			require.Empty(t, got.Exceptions, sql)
			require.Equal(t, want.Columns, got.Columns, sql)
			requireRows(t, want.Rows, got)
			for _, key := range []string{
				"totalDocs", "numDocsScanned", "numEntriesScannedInFilter", "numEntriesScannedPostFilter",
				"numSegmentsQueried", "numSegmentsProcessed", "numSegmentsMatched",
			} {
				assert.Equal(t, want.Metadata[key], got.Metadata[key], "%s of %s", key, sql)
			}
		}
	}
}
