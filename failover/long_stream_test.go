package failover_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/sched"
)

func TestALongStreamDoesNotKeepItsNodeDown(t *testing.T) {
	// A node that is up and untried is asked at once, so time passes only if the node counts as down.
	for name, test := range map[string]func(t *testing.T, c *failover.Client, a *fake, whileOpen func()){
		"the stream found it back": func(t *testing.T, c *failover.Client, a *fake, whileOpen func()) {
			a.errs = []error{errCut}
			require.Error(t, ask(t.Context(), c, sched.Request{}))
			time.Sleep(time.Minute)
			a.errs, a.rows = []error{nil}, true
			for _, err := range c.Stream(t.Context(), new(sched.Request)) {
				require.NoError(t, err)
				whileOpen()
			}
		},
		"the stream began before the failure": func(t *testing.T, c *failover.Client, a *fake, whileOpen func()) {
			a.rows = true
			for _, err := range c.Stream(t.Context(), new(sched.Request)) {
				require.NoError(t, err)
				a.errs, a.rows = []error{errCut}, false
				require.Error(t, ask(t.Context(), c, sched.Request{}))
				time.Sleep(time.Minute)
				whileOpen()
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := failing(nil)
			c := client(t, failover.Config{}, a, failing(errBusy))
			test(t, c, a, func() {
				a.errs = []error{nil}
				began := time.Now()
				require.NoError(t, ask(t.Context(), c, sched.Request{}), name)
				assert.Zero(t, time.Since(began), name)
			})
		})
	}
}
