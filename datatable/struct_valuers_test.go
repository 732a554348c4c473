package datatable_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
)

// These are shaped like the types of popular database packages.
type (
	money     struct{ text string }
	stamp     struct{ sql.NullTime }
	deletedAt sql.NullTime
	textArray []string
	colour    int
)

func (m money) Value() (driver.Value, error) { return m.text, nil }

func (m *money) Scan(v any) error {
	m.text = v.(string)
	return nil
}

func (d deletedAt) Value() (driver.Value, error) { return sql.NullTime(d).Value() }
func (d *deletedAt) Scan(v any) error            { return (*sql.NullTime)(d).Scan(v) }

func (*textArray) Scan(any) error { return errors.New("want PostgreSQL's text") }

var colours = []string{"red", "green"}

func (c colour) Value() (driver.Value, error) { return colours[c], nil }

func (c *colour) Scan(v any) error {
	*c = colour(slices.Index(colours, fmt.Sprint(v)))
	return nil
}

func writtenSlice[T any](t *testing.T, rows ...T) (*datatable.Table, error) {
	return written(t, func(open func(datatable.Schema) *builder) error { return datatable.WriteSlice(open, rows) })
}

func comesBack[T any](t *testing.T, typeName string, rows ...T) {
	t.Run(fmt.Sprintf("%T", rows[0]), func(t *testing.T) {
		table, err := writtenSlice(t, rows...)
		require.NoError(t, err)
		assert.Equal(t, typeName, table.Schema()[0].TypeName())
		var got []T
		for row, err := range datatable.Scan[T](table) {
			require.NoError(t, err)
			got = append(got, row)
		}
		assert.Equal(t, rows, got)
	})
}

func TestTypesMadeForDatabasesComeBack(t *testing.T) {
	at := sql.NullTime{Time: time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC), Valid: true}
	type priced struct {
		Total money `logical:"decimal(15,2)"`
	}
	type stamped struct {
		At stamp `logical:"timestamp(us,UTC)"`
	}
	type deleted struct{ At deletedAt }
	type tagged struct{ Tags textArray }
	type coloured struct{ Colour colour }
	comesBack(t, "decimal(15,2)", priced{money{"19.99"}})
	comesBack(t, "timestamp(us,UTC)", stamped{stamp{at}}, stamped{})
	comesBack(t, "timestamp(ns,UTC)", deleted{deletedAt(at)}, deleted{})
	comesBack(t, "STRING_ARRAY", tagged{textArray{"a"}}, tagged{textArray{}}, tagged{})
	comesBack(t, "STRING", coloured{1})

	_, err := writtenSlice(t, priced{money{"much"}})
	assert.ErrorContains(t, err, `("Total"): datatable: "much" is not a decimal`)
}

type hidden struct{ ID int64 }

type lock struct{ _ sync.Mutex }

func TestFieldsBehindAnUnexportedPointerAreNotDropped(t *testing.T) {
	type row struct {
		*hidden
		Name string
	}
	_, err := writtenSlice(t, row{&hidden{1}, "a"})
	require.ErrorContains(t, err, "field hidden of datatable_test.row: its fields cannot be read")

	schema, err := datatable.SchemaOf[struct {
		*hidden `table:"-"`
		*lock
		Name string
	}]()
	require.NoError(t, err)
	assert.Len(t, schema, 1)
}
