package databuffertest_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

// A recorder stands in for a test that is expected to fail.
type recorder struct {
	testing.TB
	end      func()
	failures []string
}

func (r *recorder) Cleanup(f func()) { r.end = f }

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func takeTwoPages(t *testing.T) *databuffer.Buffer {
	var w databuffer.Writer
	_, err := w.Write(make([]byte, 2*databuffer.PageSize))
	require.NoError(t, err)
	return w.Finish()
}

func TestCheckLeaksNamesWherePagesWereTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := &recorder{TB: t}
		databuffertest.CheckLeaks(test)
		defer takeTwoPages(t).Release()
		test.end()
		require.Len(t, test.failures, 1)
		require.Regexp(t, `(?s)2 leaked page.*takeTwoPages\n\t\S*leaks_test.go:\d+`, test.failures[0])
	})
}

func TestCheckLeaksSeesAdoptedBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := &recorder{TB: t}
		databuffertest.CheckLeaks(test)
		defer databuffer.Adopt(func() {}, []byte("x")).Release()
		test.end()
		require.Len(t, test.failures, 1)
	})
}

func TestCheckLeaksAllowsEarlierPagesAndLateReleases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer takeTwoPages(t).Release()
		test := &recorder{TB: t}
		databuffertest.CheckLeaks(test)
		time.AfterFunc(100*time.Millisecond, takeTwoPages(t).Release)
		test.end()
		require.Empty(t, test.failures)
	})
}
