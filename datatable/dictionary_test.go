package datatable_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

func randomTexts(random *rand.Rand, count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = tabletest.Text(random)
	}
	return texts
}

// withEachByte returns a string of each length with part at each place, and otherwise the same.
func withEachByte(maxLength int, part string) (texts []string) {
	for length := len(part); length <= maxLength; length++ {
		for at := range length - len(part) + 1 {
			texts = append(texts, strings.Repeat("a", at)+part+strings.Repeat("a", length-at-len(part)))
		}
	}
	return texts
}

var stringWriters = map[string]func(*builder, []string) error{
	"rows": func(b *builder, texts []string) (err error) {
		for _, text := range texts {
			b.String(text)
			err = b.EndRow()
		}
		return err
	},
	"values": func(b *builder, texts []string) error { return b.AppendColumns(datatable.Values(texts)) },
	"dictionary": func(b *builder, texts []string) error {
		ids := make([]int32, len(texts))
		for i := range ids {
			ids[i] = int32(i)
		}
		return b.AppendColumns(datatable.Dictionary(texts, ids))
	},
}

func TestStringsSurviveAsSharingStopsAndResumes(t *testing.T) {
	databuffertest.CheckLeaks(t)
	const whileStopped, onceResumed = "a repeat while stopped", "a repeat once resumed"
	random := rand.New(rand.NewPCG(1, 2))
	alike := slices.Concat(withEachByte(tabletest.MaxTextBytes, "\x00"), withEachByte(tabletest.MaxTextBytes, "é"))
	want := slices.Concat(
		randomTexts(random, 10_000), []string{whileStopped, whileStopped}, alike,
		slices.Repeat(randomTexts(random, 500), 60), []string{onceResumed, onceResumed}, alike, alike,
		randomTexts(random, 10_000),
	)
	for name, write := range stringWriters {
		for _, canonical := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", canonical ", canonical), func(t *testing.T) {
				soilPool(t, 0xFF, 64)
				b := newBuilder(t, datatable.Options{Canonical: canonical}, datatable.TypeString)
				require.NoError(t, write(b, want))
				wire := finish(t, b)
				require.Equal(t, canonical, bytes.Count(wire, []byte(whileStopped)) == 1)
				require.Equal(t, 1, bytes.Count(wire, []byte(onceResumed)))

				pieces := databuffertest.Split(wire, 1+random.IntN(100), 1+random.IntN(page))
				defer pieces.Release()
				table, err := datatable.Decode(pieces)
				require.NoError(t, err)
				defer table.Release()
				require.Equal(t, len(want), table.Rows())
				borrowed, err := datatable.ReadBorrowed(table, 0)
				require.NoError(t, err)
				for row, got := range readAll[string](t, table, 0) {
					if got != want[row] || string(borrowed.At(row)) != want[row] {
						t.Fatalf("row %d: got %.200q, borrowed %.200q, want %q", row, got, borrowed.At(row), want[row])
					}
				}
			})
		}
	}
}

func TestABadByteAnywhereIsRefusedWhileSharingIsStopped(t *testing.T) {
	distinct := make([]string, 2100)
	for i := range distinct {
		distinct[i] = fmt.Sprint(i)
	}
	for _, text := range withEachByte(66, "\x80") {
		b := datatable.NewBuilder(context.Background(), schemaOf(datatable.TypeString), datatable.Options{})
		require.NoError(t, b.AppendColumns(datatable.Values(distinct)))
		b.String(text)
		require.ErrorContains(t, b.EndRow(), "not valid UTF-8", "%q", text)
		b.Release()
	}
}
