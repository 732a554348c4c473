package compat_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/compat"
	"github.com/tablewire/tablewire/sched"
)

type denying struct{}

func (denying) Submit(context.Context, *sched.Request) *compat.Future {
	future := new(compat.Future)
	future.Settle(nil, errors.New("Submit"))
	return future
}

func TestAnEmbeddedInterfaceIsAsDeepAsInGo(t *testing.T) {
	r, err := sched.New(sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return errors.New("handler") }), sched.Config{})
	require.NoError(t, err)
	type (
		wrapper    struct{ sched.Scheduler }
		overRunner struct{ *sched.Runner }
		beside     struct {
			*sched.Runner
			compat.Submitter
		}
		above struct {
			overRunner
			compat.Submitter
		}
		based struct {
			compat.Base
			sched.Scheduler
		}
	)
	for _, submitter := range []compat.Submitter{denying{}, struct{ denying }{}} {
		_, err := compat.New(beside{r, submitter})
		assert.ErrorContains(t, err, "gets Submit from both")
	}
	for scheduler, want := range map[sched.Scheduler]string{
		based{Scheduler: r}:                       "handler",
		based{Scheduler: wrapper{wrapper{r}}}:     "handler",
		above{overRunner{r}, struct{ denying }{}}: "Submit",
		wrapper{above{overRunner{r}, denying{}}}:  "Submit",
	} {
		s, err := compat.New(scheduler)
		require.NoError(t, err)
		_, err = s.SubmitResponse(t.Context(), &sched.Request{}).Wait(t.Context())
		assert.EqualError(t, err, want, "%T", scheduler)
	}
}
