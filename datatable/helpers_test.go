package datatable_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

const page = databuffer.PageSize

type builder = datatable.Builder

// schemaOf names its columns c0, c1 and so on.
func schemaOf(types ...datatable.Type) datatable.Schema {
	schema := make(datatable.Schema, len(types))
	for i, t := range types {
		schema[i] = datatable.Column{Name: fmt.Sprint("c", i), Type: t}
	}
	return schema
}

func newBuilder(t *testing.T, options datatable.Options, types ...datatable.Type) *datatable.Builder {
	b := datatable.NewBuilder(context.Background(), schemaOf(types...), options)
	t.Cleanup(b.Release)
	return b
}

// finish returns a copy of the builder's table.
func finish(t require.TestingT, b *datatable.Builder) []byte {
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	return buf.Bytes()
}

func decodeBytes(wire []byte) (*datatable.Table, error) {
	buf := databuffer.Wrap(wire)
	defer buf.Release()
	return datatable.Decode(buf)
}

func mustDecode(t *testing.T, wire []byte) *datatable.Table {
	table, err := decodeBytes(wire)
	require.NoError(t, err)
	t.Cleanup(table.Release)
	return table
}

func readAll[T datatable.Value](t *testing.T, table *datatable.Table, column int) []T {
	reader, err := datatable.Read[T](table, column)
	require.NoError(t, err)
	values := make([]T, table.Rows())
	reader.Fill(values, 0)
	return values
}

// soilPool leaves the given byte all over the pages that are taken next.
func soilPool(t require.TestingT, dirt byte, pages int) {
	var w databuffer.Writer
	defer w.Release()
	_, err := w.Write(bytes.Repeat([]byte{dirt}, pages*page))
	require.NoError(t, err)
}
