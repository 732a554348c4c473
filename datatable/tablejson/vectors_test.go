package tablejson_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

// A vector is a table that Pinot wrote, with what Pinot reads from it.
type vector struct {
	name       string
	exact      bool
	wire, text []byte
}

func loadVectors(t testing.TB) []vector {
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join("../../testdata/pinot-vectors/tables", name))
		require.NoError(t, err)
		return data
	}
	var vectors []vector
	for _, line := range strings.Split(strings.TrimSpace(string(read("manifest.tsv"))), "\n")[1:] {
		fields := strings.Split(line, "\t")
		vectors = append(vectors, vector{fields[0], fields[2] == "yes", read(fields[0] + ".bin"), read(fields[0] + ".json")})
	}
	require.NotEmpty(t, vectors)
	return vectors
}

// render returns the document for the given tables, and releases them.
func render(t testing.TB, tables ...*databuffer.Buffer) []byte {
	var out bytes.Buffer
	w := tablejson.NewWriter(&out)
	for _, buf := range tables {
		table, err := datatable.Decode(buf)
		buf.Release()
		require.NoError(t, err)
		require.NoError(t, w.Write(table))
		table.Release()
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

type plainDocument struct {
	Schema               []struct{ Name, Type string }
	Rows                 [][]any
	Metadata, Exceptions map[string]string
}

// readPlainly reads a document without this package's parser.
func readPlainly(t testing.TB, document []byte) (root plainDocument) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&root))
	return root
}

// meaning is readPlainly with each number spelled one way.
func meaning(t testing.TB, document []byte) any {
	root := readPlainly(t, document)
	for _, row := range root.Rows {
		for i, cell := range row {
			row[i] = normalize(cell, root.Schema[i].Type)
		}
	}
	return root
}

func normalize(value any, columnType string) any {
	switch v := value.(type) {
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v))
		var number any = exact
		if strings.HasPrefix(columnType, "FLOAT") {
			number, _ = exact.Float32()
		} else if strings.HasPrefix(columnType, "DOUBLE") {
			number, _ = exact.Float64()
		}
		return json.Number(fmt.Sprint(v[0] == '-', number)) // the sign tells the zeros apart
	case []any:
		for i := range v {
			v[i] = normalize(v[i], columnType)
		}
	case map[string]any:
		for key := range v {
			v[key] = normalize(v[key], columnType)
		}
	}
	return value
}

func TestVectorsDecodeToTheirJSON(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for _, v := range loadVectors(t) {
		t.Run(v.name, func(t *testing.T) {
			whole := render(t, databuffer.Wrap(v.wire))
			require.Equal(t, meaning(t, v.text), meaning(t, whole))
			for _, sizes := range [][]int{{1}, {3}, {7, 2, 13}, {51, 4093}, {databuffer.PageSize - 1}} {
				require.True(t, bytes.Equal(whole, render(t, databuffertest.Split(v.wire, sizes...))), "in segments of %v", sizes)
			}
		})
	}
}

func TestVectorsEncodeFromTheirJSON(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for _, v := range loadVectors(t) {
		t.Run(v.name, func(t *testing.T) {
			buf, err := tablejson.Parse(bytes.NewReader(v.text))
			require.NoError(t, err)
			wire := buf.Bytes()
			if v.exact {
				require.Equal(t, v.wire, wire)
			}
			ours := render(t, buf)
			require.Equal(t, meaning(t, v.text), meaning(t, ours))
			if v.exact {
				require.Equal(t, v.wire, mustParse(t, string(ours)), "our own JSON must give the same bytes")
			}
		})
	}
}

func mustParse(t testing.TB, document string) []byte {
	buf, err := tablejson.Parse(strings.NewReader(document))
	require.NoError(t, err)
	defer buf.Release()
	return buf.Bytes()
}
