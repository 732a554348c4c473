package sqlitedb_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/sched"
)

func TestNoAddressSpaceIsAResourceLimit(t *testing.T) {
	path, _ := create(t, "CREATE TABLE t (i)")
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	var pages uint64
	_, err = fmt.Sscan(string(statm), &pages)
	require.NoError(t, err)

	var original syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_AS, &original))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: pages*uint64(os.Getpagesize()) + 1<<30, Max: original.Max}))
	defer func() { assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &original)) }()

	limits := sqlitedb.DefaultLimits()
	limits.Memory = 2 << 30
	_, err = sqlitedb.Open(t.Context(), path, limits)
	require.ErrorIs(t, err, sched.ErrResourceLimit)
	assert.Regexp(t, "^resource_limit: .*address space", sched.ExceptionFor(err).Message)
}
