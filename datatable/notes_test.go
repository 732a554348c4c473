package datatable_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

func TestAttachSharesPagesAndReplacesNotes(t *testing.T) {
	databuffertest.CheckLeaks(t)
	build := func(notes datatable.Notes) *builder {
		b := newBuilder(t, datatable.Options{}, datatable.TypeLong, datatable.TypeString)
		require.NoError(t, b.AppendColumns(datatable.Values(make([]int64, 5000)), datatable.Nulls(5000)))
		require.NoError(t, b.SetNotes(notes))
		return b
	}
	original, err := build(datatable.Notes{Metadata: map[string]string{"table": "old"}}).Finish()
	require.NoError(t, err)
	defer original.Release()

	notes := datatable.Notes{
		Metadata:   map[string]string{datatable.KeyRequestID: "-7", "sorted": "true"},
		Exceptions: []datatable.Exception{{Code: 250, Message: "first"}, {Code: 200, Message: "a"}, {Code: 250, Message: "last"}},
	}
	attached, err := notes.Attach(original)
	require.NoError(t, err)
	defer attached.Release()
	require.Equal(t, finish(t, build(notes)), attached.Bytes())
	require.Same(t, &original.BorrowAt(wordAt(original.Bytes(), fixedField))[0], &attached.BorrowAt(wordAt(attached.Bytes(), fixedField))[0])

	outline, err := datatable.Peek(attached)
	require.NoError(t, err)
	notes.Exceptions = notes.Exceptions[1:]
	require.Equal(t, datatable.Outline{Notes: notes, Rows: 5000, HasSchema: true}, outline)

	junk := databuffer.Wrap([]byte("junk"))
	defer junk.Release()
	_, err = notes.Attach(junk)
	require.ErrorIs(t, err, datatable.ErrMalformed)
	_, err = datatable.Peek(junk)
	require.ErrorIs(t, err, datatable.ErrMalformed)
}

func TestNotesThatPinotCannotReadAreRefused(t *testing.T) {
	for want, notes := range map[string]datatable.Notes{
		"not one of Pinot's metadata keys": {Metadata: map[string]string{"colour": "red"}},
		"value out of range":               {Metadata: map[string]string{"numRows": "2147483648"}},
		"code -1 is outside 0 to 1000":     {Exceptions: []datatable.Exception{{Code: -1}}},
	} {
		_, err := notes.Encode()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, newBuilder(t, datatable.Options{}).SetNotes(notes), want)
	}
}

func TestMetadataQuirksOfJava(t *testing.T) {
	buf, err := datatable.Notes{Metadata: map[string]string{"numRows": "2", "numBlocks": "1"}}.Encode()
	require.NoError(t, err)
	defer buf.Release()
	wire := buf.Bytes()
	const length, count, secondKey = 56, 60, 72
	both := map[string]string{"numBlocks": "1", "numRows": "2"}
	for name, c := range map[string]struct {
		wire []byte
		want map[string]string
	}{
		"unknown key":    {withWord(wire, secondKey, 99), map[string]string{"numBlocks": "1"}},
		"count too high": {withWord(wire, count, 3), both},
		"trailing bytes": {append(buf.Bytes(), 1, 2, 3), both},
		"length of zero": {withWord(wire, length, 0), nil},
	} {
		table := mustDecode(t, c.wire)
		require.False(t, table.HasSchema())
		require.Equal(t, c.want, table.Notes().Metadata, name)
	}
}

func TestASecondTableIsNotDroppedSilently(t *testing.T) {
	buf, err := datatable.Notes{}.Encode()
	require.NoError(t, err)
	defer buf.Release()
	twice := databuffer.Join(buf, buf)
	defer twice.Release()
	_, err = datatable.Decode(twice)
	require.ErrorIs(t, err, datatable.ErrMalformed)
	require.ErrorContains(t, err, "a second table begins at byte 64")
}
