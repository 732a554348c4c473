package pinotsql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/pinotsql"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

type answer struct {
	datatable.Notes
	schema datatable.Schema
	rows   []string
}

func askHandler(t *testing.T, h pinotsql.Handler, q *pinot.Query) (answer, error) {
	runner, err := sched.New(h, sched.Config{})
	require.NoError(t, err)
	buf, err := runner.SubmitResponse(t.Context(), &sched.Request{Body: q}).Wait(t.Context())
	if buf == nil {
		return answer{}, err
	}
	defer buf.Release()
	table, decodeErr := datatable.Decode(buf)
	require.NoError(t, decodeErr)
	defer table.Release()
	rows, readErr := datatable.ReadRows(table)
	require.NoError(t, readErr)
	got := answer{Notes: table.Notes(), schema: table.Schema()}
	for _, row := range rows.All() {
		got.rows = append(got.rows, strings.TrimSpace(fmt.Sprintln(row...)))
	}
	return got, err
}

func TestSegments(t *testing.T) {
	h := pinotsql.Handler{SegmentColumn: "Part", DB: open(t, `
		CREATE TABLE t(id INTEGER, part TEXT COLLATE NOCASE);
		INSERT INTO t VALUES (1, 'a'), (2, 'it''s'), (3, 'a'), (4, 'A'), (5, NULL);
		CREATE TABLE plain(id INTEGER)`)}
	in := func(q *pinot.Query, required, optional string) *pinot.Query {
		q.Segments, q.OptionalSegments = strings.Fields(required), strings.Fields(optional)
		return q
	}
	for q, want := range map[*pinot.Query][]string{
		in(selection("t", 10, 0, "*"), "a a", ""):                   {"1", "3"},
		in(selection("t", 10, 1, "*"), "a", "it's gone"):            {"2", "3"},
		in(selection("t", 10, 0, "$segmentName", "id"), "it's", ""): {"it's 2"},
		in(selection("t", 10, 0, "*"), "", ""):                      nil,
	} {
		got, err := askHandler(t, h, q)
		require.NoError(t, err)
		assert.Equal(t, want, got.rows, q.Segments)
	}

	got, err := askHandler(t, h, in(selection("t", 1, 0, "id", "part"), "a gone", ""))
	require.ErrorContains(t, err, `lacks 1 of the segments, such as "gone"`)
	assert.Equal(t, datatable.CodeSegmentsMissing, got.Exceptions[0].Code)
	assert.Equal(t, []string{"1 a"}, got.rows)
	assert.Subset(t, got.Metadata, map[string]string{
		"totalDocs": "2", "numDocsScanned": "1", "numEntriesScannedPostFilter": "2",
		"numSegmentsQueried": "2", "numSegmentsProcessed": "1", "numSegmentsMatched": "1",
	})

	_, err = askHandler(t, h, in(selection("plain", 1, 0, "id"), "a", ""))
	require.ErrorContains(t, err, `lacks the segment column "Part"`)
	_, err = askHandler(t, h, in(selection("t", 1, 0, "id"), "a\x00", ""))
	require.ErrorContains(t, err, "NUL")
}

func TestStatisticsWithoutSegments(t *testing.T) {
	h := pinotsql.Handler{DB: open(t, script+`CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT i FROM n`)}
	for q, want := range map[*pinot.Query][2]string{
		selection("T", 1, 1, "a"):       {"3", "2"},
		selection("t", 10, 0, "a"):      {"3", "3"},
		selection("t", 0, 2, "a"):       {"3", "0"},
		selection("endless", 5, 0, "i"): {"5", "5"},
	} {
		got, err := askHandler(t, h, q)
		require.NoError(t, err)
		assert.Equal(t, want, [2]string{got.Metadata["totalDocs"], got.Metadata["numDocsScanned"]}, "%+v", q)
		assert.Contains(t, got.Metadata, "timeUsedMs")
	}
}

func schemaWith(role, spec string) []byte {
	return fmt.Appendf(nil, `{"schemaName": "t", "%sFieldSpecs": [{"name": "c", %s}]}`, role, spec)
}

func TestASchemaDecidesTypesAndNulls(t *testing.T) {
	const list = `, "singleValueField": false`
	for _, c := range []struct{ role, typ, more, stored, want string }{
		{"dimension", "INT", "", "NULL", "INT -2147483648"},
		{"metric", "INT", "", "NULL", "INT 0"},
		{"dimension", "LONG", `, "defaultNullValue": 9007199254740993`, "NULL", "LONG 9007199254740993"},
		{"dimension", "FLOAT", `, "defaultNullValue": "-Infinity"`, "NULL", "FLOAT -Inf"},
		{"dimension", "STRING", "", "NULL", "STRING null"},
		{"dimension", "STRING", "", "12", "STRING 12"},
		{"dimension", "INT", "", "3.0", "INT 3"},
		{"dimension", "BOOLEAN", "", "'true'", "BOOLEAN true"},
		{"dimension", "BYTES", "", "'00ff'", "BYTES [0 255]"},
		{"metric", "BIG_DECIMAL", "", "19.99", "BIG_DECIMAL 19.99"},
		{"dateTime", "TIMESTAMP", "", "'2024-02-29 12:00:00.5'", "TIMESTAMP 2024-02-29 12:00:00.5 +0000 UTC"},
		{"complex", "MAP", "", `'{"k": 1}'`, "MAP map[k:"},
		{"dimension", "LONG", list, "'[1, null, 2]'", "LONG_ARRAY [1 2]"},
		{"dimension", "STRING", list, "'[]'", "STRING_ARRAY [null]"},
		{"dimension", "STRING", list, "'one'", "STRING_ARRAY [one]"},

		{"dimension", "INT", "", "2147483648", `column "c" is INT in the Pinot schema: "2147483648" is not an integer of 32 bits`},
		{"dimension", "LONG", "", "1.5", `"1.5" is not an integer`},
		{"dimension", "FLOAT", "", "1e300", "32 bits can hold"},
		{"dimension", "BOOLEAN", "", "2", "true or false"},
		{"dimension", "BYTES", "", "12", "not a blob"},
		{"dimension", "STRING", "", "x'ff'", "UTF-8"},
		{"dateTime", "TIMESTAMP", "", "'soon'", "Unix milliseconds"},
		{"dimension", "INT", list, "'[1,'", "not a JSON array"},
		{"dimension", "INT", list, "'[[1]]'", `"[1]" is not an integer`},
	} {
		t.Run(c.typ+" "+c.stored, func(t *testing.T) {
			h := pinotsql.Handler{DB: open(t, "CREATE TABLE t(other, C); INSERT INTO t VALUES (0, "+c.stored+")")}
			require.NoError(t, h.AddSchema(t.Context(), schemaWith(c.role, `"dataType": "`+c.typ+`"`+c.more)))
			got, err := askHandler(t, h, selection("t_OFFLINE", 10, 0, "*"))
			if err != nil {
				assert.ErrorContains(t, err, c.want)
				return
			}
			require.Len(t, got.schema, 1)
			assert.Contains(t, got.schema[0].TypeName()+" "+got.rows[0], c.want)
		})
	}
}

func TestNullHandling(t *testing.T) {
	h := pinotsql.Handler{DB: open(t, "CREATE TABLE t(a, b, other); INSERT INTO t VALUES (NULL, NULL, 0)")}
	require.NoError(t, h.AddSchema(t.Context(), []byte(`{"schemaName": "t", "enableColumnBasedNullHandling": true,
		"metricFieldSpecs": [{"name": "a", "dataType": "INT"}, {"name": "b", "dataType": "INT", "notNull": true}]}`)))
	q := selection("t", 10, 0, "*")
	q.Options = map[string]string{"enableNullHandling": "true"}
	got, err := askHandler(t, h, q)
	require.NoError(t, err)
	assert.Equal(t, []string{"<nil> 0"}, got.rows)

	_, err = askHandler(t, h, selection("t", 10, 0, "other"))
	assert.ErrorContains(t, err, "no such column")
}

func TestBadSchemasNameTheCause(t *testing.T) {
	h := pinotsql.Handler{DB: open(t, "CREATE TABLE t(c)")}
	for cause, document := range map[string][]byte{
		"not a Pinot schema":              []byte(`[`),
		"no schemaName":                   []byte(`{"tableName": "t"}`),
		"no columns":                      []byte(`{"schemaName": "t"}`),
		"dateTimeFieldSpecs":              []byte(`{"schemaName": "t", "timeFieldSpec": {}}`),
		`no such table: "u"`:              []byte(`{"schemaName": "u", "metricFieldSpecs": [{"name": "c", "dataType": "INT"}]}`),
		`column "c": the dataType "TEXT"`: schemaWith("dimension", `"dataType": "TEXT"`),
		`defaultNullValue: "x"`:           schemaWith("dimension", `"dataType": "INT", "defaultNullValue": "x"`),
		"a list of BYTES":                 schemaWith("dimension", `"dataType": "BYTES", "singleValueField": false`),
		"listed twice":                    schemaWith("dimension", `"dataType": "INT"}, {"name": "C", "dataType": "INT"`),
	} {
		require.ErrorContains(t, h.AddSchema(t.Context(), document), cause)
	}
	good := schemaWith("metric", `"dataType": "INT"`)
	require.NoError(t, h.AddSchema(t.Context(), good))
	assert.ErrorContains(t, h.AddSchema(t.Context(), good), "has a schema already")
}
