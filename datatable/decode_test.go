package datatable_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

// smallVectors returns Pinot's tables of under 3 KB. Package tablejson checks what they hold.
func smallVectors(t testing.TB) map[string][]byte {
	paths, err := filepath.Glob("../testdata/pinot-vectors/tables/*.bin")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	vectors := make(map[string][]byte)
	for _, path := range paths {
		wire, err := os.ReadFile(path)
		require.NoError(t, err)
		if len(wire) < 3000 {
			vectors[strings.TrimSuffix(filepath.Base(path), ".bin")] = wire
		}
	}
	return vectors
}

// checkAsJSON writes every cell as JSON, or returns the error of a malformed table. It releases buf.
func checkAsJSON(t testing.TB, buf *databuffer.Buffer) error {
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		require.ErrorIs(t, err, datatable.ErrMalformed)
		return err
	}
	defer table.Release()
	var text []byte
	for column := range table.Schema() {
		cell, err := tablejson.Cells(table, column)
		require.NoError(t, err)
		for row := range table.Rows() {
			text = cell(text[:0], row)
			if !json.Valid(text) {
				t.Fatalf("row %d, column %d is not JSON: %q", row, column, text)
			}
		}
	}
	return nil
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for name, wire := range smallVectors(t) {
		for size := range wire {
			_, err := decodeBytes(wire[:size])
			require.ErrorIs(t, err, datatable.ErrMalformed, "%s cut to %d bytes", name, size)
		}
	}
}

func TestCorruptionNeitherPanicsNorBloats(t *testing.T) {
	for name, wire := range smallVectors(t) {
		for _, word := range []int{0, 1, 50_000_000, math.MaxInt32, -1} {
			// One count taken on trust would cost more than this whole pass is allowed.
			allocated := allocatedBy(func() {
				for offset := range len(wire) - 3 {
					_ = checkAsJSON(t, databuffer.Wrap(withWord(wire, offset, word)))
				}
			})
			require.Less(t, allocated, uint64(len(wire)*(4096+32*len(wire))), "%s with %d", name, word)
		}
	}
}

func TestMalformedTablesNameTheCause(t *testing.T) {
	databuffertest.CheckLeaks(t)
	b := newBuilder(t, datatable.Options{}, datatable.TypeString, datatable.TypeBytes)
	require.NoError(t, b.AppendColumns(datatable.Values([]string{"a", "b"}), datatable.Values([][]byte{make([]byte, 100), {}})))
	wire := finish(t, b)
	fixed := wordAt(wire, fixedField)
	const secondRow = 12
	for want, bad := range map[string][]byte{
		"version 3":                         withWord(wire, 0, 3),
		"-1 rows":                           withWord(wire, rowsField, -1),
		"do not hold 3 rows":                withWord(wire, rowsField, 3),
		"2 columns, but the header says 1":  withWord(wire, columnsField, 1),
		"the schema starts at byte 0":       withWord(wire, schemaField, 0),
		"exceptions: a count of 9":          withWord(wire, wordAt(wire, exceptionsField), 9),
		"dictionary: a count of 9":          withWord(wire, wordAt(wire, dictionaryField), 9),
		`unknown type "BITES"`:              []byte(strings.Replace(string(wire), "BYTES", "BITES", 1)),
		"no id 2 among its 2 entries":       withWord(wire, fixed, 2),
		"a length of 101 does not fit":      withWord(wire, fixed+8, 101),
		"values overlap, in row 1, column ": withWord(withWord(wire, fixed+secondRow+4, 0), fixed+secondRow+8, 100),
	} {
		err := checkAsJSON(t, databuffer.Wrap(bad))
		require.ErrorContains(t, err, want)
	}
}

func TestRepeatedStringIsCopiedOnce(t *testing.T) {
	b := newBuilder(t, datatable.Options{}, datatable.TypeString)
	require.NoError(t, b.AppendColumns(datatable.Dictionary([]string{strings.Repeat("x", 3*page)}, make([]int32, 5000))))
	wire := finish(t, b)
	require.Less(t, allocatedBy(func() {
		table := mustDecode(t, wire)
		require.Len(t, readAll[string](t, table, 0)[4999], 3*page)
		borrowed, err := datatable.ReadBorrowed(table, 0)
		require.NoError(t, err)
		borrowed.Fill(make([]datatable.Borrowed, 5000), 0)
	}), uint64(10*len(wire)))
}

func TestTableLifetime(t *testing.T) {
	databuffertest.CheckLeaks(t)
	b := newBuilder(t, datatable.Options{}, datatable.TypeString, datatable.TypeBytes)
	require.NoError(t, b.AppendColumns(datatable.Values([]string{"kept"}), datatable.Values([][]byte{[]byte("too")})))
	buf, err := b.Finish()
	require.NoError(t, err)
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	shared := table.Buffer()
	require.Same(t, &buf.BorrowAt(0)[0], &shared.BorrowAt(0)[0])
	require.Equal(t, buf.Bytes(), table.Bytes())
	require.Equal(t, buf.Len(), table.Size())
	shared.Release()
	buf.Release()

	_, err = datatable.Read[int32](table, 1)
	require.ErrorContains(t, err, `column 1 ("c1") is BYTES, and cannot be read as int32`)
	_, err = datatable.ReadBorrowed(table, 2)
	require.ErrorContains(t, err, "no column 2")
	reader, err := datatable.Read[string](table, 0)
	require.NoError(t, err)
	require.Panics(t, func() { reader.At(1) })
	require.Panics(t, func() { reader.Fill(nil, 2) })

	other := table.Retain()
	table.Release()
	require.PanicsWithValue(t, "datatable: Table released twice", table.Release)
	require.PanicsWithValue(t, "datatable: Table used after Release", func() { reader.At(0) })
	require.PanicsWithValue(t, "datatable: Table used after Release", func() { reader.Fill(nil, 0) })
	texts, blobs := readAll[string](t, other, 0), readAll[[]byte](t, other, 1)
	other.Release()
	soilPool(t, 0, 8)
	require.Equal(t, "kepttoo", texts[0]+string(blobs[0]))
}

func TestConcurrentReaders(t *testing.T) {
	want := slices.Repeat([]string{"a", strings.Repeat("b", page)}, 50)
	b := newBuilder(t, datatable.Options{}, datatable.TypeString)
	require.NoError(t, b.AppendColumns(datatable.Values(want)))
	table := mustDecode(t, finish(t, b))
	var group sync.WaitGroup
	for range 4 {
		copied, err := datatable.Read[string](table, 0)
		require.NoError(t, err)
		borrowed, err := datatable.ReadBorrowed(table, 0)
		require.NoError(t, err)
		group.Go(func() {
			for row, s := range copied.All() {
				assert.True(t, s == want[row] && s == string(borrowed.At(row)))
			}
		})
	}
	group.Wait()
}
