package override

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
)

type (
	ctx         = context.Context
	request     = *sched.Request
	bytesFuture = sched.BytesFuture //nolint:staticcheck // it is what is being tested
)

// Each method answers with an error that names it.
func sliced(name string) *bytesFuture {
	f := new(bytesFuture)
	f.Settle(nil, errors.New(name+".Submit"))
	return f
}

func paged(name string) *sched.Future {
	f := new(sched.Future)
	f.Settle(nil, errors.New(name+".SubmitResponse"))
	return f
}

type (
	onlyValue    struct{}
	onlyPointer  struct{ _ int }
	onlyResponse struct{}
	submitFunc   func() *bytesFuture

	byValue         struct{ *sched.Runner }
	byPointer       struct{ *sched.Runner }
	overValue       struct{ sched.Runner }
	response        struct{ *sched.Runner }
	responsePointer struct{ *sched.Runner }
	both            struct{ *sched.Runner }
	unrelated       struct{ *sched.Runner }
	generic[T any]  struct{ *sched.Runner }
	genericV[T any] struct{ *sched.Runner }
	passive[T any]  struct{ *sched.Runner }

	responseOverSubmit struct{ *byPointer }
	submitOverResponse struct{ response }
	submitOverBoth     struct{ both }
	overInterface      struct{ sched.Scheduler }
	based              struct{ Placeholder }
	basedResponse      struct{ Placeholder }
	basedUnrelated     struct{ Placeholder }

	wrapper   struct{ sched.Scheduler }
	concealed interface{ sched.Scheduler }
	dual      interface {
		sched.Scheduler
		Submitter
	}
	ring struct {
		*ring
		Placeholder
	}
)

func (onlyValue) Submit(ctx, request) *bytesFuture          { return sliced("onlyValue") }
func (*onlyPointer) Submit(ctx, request) *bytesFuture       { return sliced("onlyPointer") }
func (f submitFunc) Submit(ctx, request) *bytesFuture       { return f() }
func (byValue) Submit(ctx, request) *bytesFuture            { return sliced("byValue") }
func (*byPointer) Submit(ctx, request) *bytesFuture         { return sliced("byPointer") }
func (*overValue) Submit(ctx, request) *bytesFuture         { return sliced("overValue") }
func (both) Submit(ctx, request) *bytesFuture               { return sliced("both") }
func (*generic[T]) Submit(ctx, request) *bytesFuture        { return sliced("generic") }
func (genericV[T]) Submit(ctx, request) *bytesFuture        { return sliced("genericV") }
func (submitOverResponse) Submit(ctx, request) *bytesFuture { return sliced("submitOverResponse") }
func (submitOverBoth) Submit(ctx, request) *bytesFuture     { return sliced("submitOverBoth") }
func (overInterface) Submit(ctx, request) *bytesFuture      { return sliced("overInterface") }
func (based) Submit(ctx, request) *bytesFuture              { return sliced("based") }
func (unrelated) Submit(string)                             {}
func (basedUnrelated) Submit(ctx, request) []byte           { return nil }

func (onlyResponse) SubmitResponse(ctx, request) *sched.Future       { return paged("onlyResponse") }
func (response) SubmitResponse(ctx, request) *sched.Future           { return paged("response") }
func (*responsePointer) SubmitResponse(ctx, request) *sched.Future   { return paged("responsePointer") }
func (*both) SubmitResponse(ctx, request) *sched.Future              { return paged("both") }
func (responseOverSubmit) SubmitResponse(ctx, request) *sched.Future { return paged("outer") }
func (basedResponse) SubmitResponse(ctx, request) *sched.Future      { return paged("basedResponse") }

// A leaf's method is so small that the compiler inlines it into the wrappers.
type leaf struct{}

func (leaf) SubmitResponse(ctx, request) *sched.Future { return nil }

type overLeaf struct{ leaf }

func (overLeaf) Submit(ctx, request) *bytesFuture { return sliced("overLeaf") }

func newRunner(t *testing.T) *sched.Runner {
	r, err := sched.New(sched.HandlerFunc(func(ctx, request, *sched.Result) error { return errors.New("handler") }), sched.Config{})
	require.NoError(t, err)
	return r
}

func TestTheOutermostMethodIsCalled(t *testing.T) {
	r := newRunner(t)
	for name, tc := range map[string]struct {
		scheduler any
		want      string
	}{
		"the runner":                  {r, "handler"},
		"runner, embedded":            {struct{ *sched.Runner }{r}, "handler"},
		"runner, embedded twice":      {&struct{ passive[int] }{passive[int]{r}}, "handler"},
		"runner in an interface":      {wrapper{wrapper{r}}, "handler"},
		"runner in a dual interface":  {struct{ dual }{r}, "handler"},
		"another signature":           {unrelated{r}, "handler"},
		"Submit only":                 {onlyValue{}, "onlyValue.Submit"},
		"Submit only, by pointer":     {&onlyPointer{}, "onlyPointer.Submit"},
		"Submit on a function":        {submitFunc(func() *bytesFuture { return sliced("func") }), "func.Submit"},
		"Submit in an interface":      {struct{ Submitter }{both{r}}, "both.Submit"},
		"SubmitResponse only":         {onlyResponse{}, "onlyResponse.SubmitResponse"},
		"value receiver":              {byValue{r}, "byValue.Submit"},
		"value receiver, by pointer":  {&byValue{r}, "byValue.Submit"},
		"pointer receiver":            {&byPointer{r}, "byPointer.Submit"},
		"runner embedded by value":    {&overValue{}, "overValue.Submit"},
		"over a nil runner":           {byValue{}, "byValue.Submit"},
		"over an inlined method":      {overLeaf{}, "overLeaf.Submit"},
		"over an inlined one, nested": {&struct{ overLeaf }{}, "overLeaf.Submit"},
		"nested value":                {struct{ byValue }{byValue{r}}, "byValue.Submit"},
		"nested pointer":              {struct{ *byPointer }{&byPointer{r}}, "byPointer.Submit"},
		"nested and addressable":      {&struct{ byPointer }{byPointer{r}}, "byPointer.Submit"},
		"generic":                     {&generic[string]{r}, "generic.Submit"},
		"generic, value receiver":     {genericV[*int]{r}, "genericV.Submit"},
		"generic, nested":             {&struct{ genericV[int] }{genericV[int]{r}}, "genericV.Submit"},
		"generic, no override":        {passive[string]{r}, "handler"},
		"over an interface":           {overInterface{r}, "overInterface.Submit"},
		"over a nil interface":        {overInterface{}, "overInterface.Submit"},
		"behind an interface":         {wrapper{&byPointer{r}}, "byPointer.Submit"},
		"behind two interfaces":       {&wrapper{wrapper{byValue{r}}}, "byValue.Submit"},
		"behind a dual interface":     {struct{ dual }{&byPointer{r}}, "byPointer.Submit"},
		"SubmitResponse overridden":   {response{r}, "response.SubmitResponse"},
		"both overridden":             {&both{r}, "both.SubmitResponse"},
		"both overridden, nested":     {struct{ *both }{&both{r}}, "both.SubmitResponse"},
		"SubmitResponse over Submit":  {responseOverSubmit{&byPointer{r}}, "outer.SubmitResponse"},
		"Submit over SubmitResponse":  {submitOverResponse{response{r}}, "submitOverResponse.Submit"},
		"Submit over both":            {&submitOverBoth{both{r}}, "submitOverBoth.Submit"},
		"base and Submit":             {based{}, "based.Submit"},
		"base and SubmitResponse":     {basedResponse{}, "basedResponse.SubmitResponse"},
		"base beside Submit": {struct {
			*Placeholder
			onlyValue
		}{}, "onlyValue.Submit"},
		"interface beside Submit": {struct {
			sched.Scheduler
			onlyValue
		}{Scheduler: r}, "onlyValue.Submit"},
		"one beside the other": {struct {
			onlyValue
			onlyResponse
		}{}, "onlyResponse.SubmitResponse"},
		"a named field is not embedded": {struct {
			*sched.Runner
			Other onlyValue
		}{Runner: r}, "handler"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Resolve(tc.scheduler)
			require.NoError(t, err)
			_, err = s.SubmitResponse(t.Context(), &sched.Request{}).Wait(t.Context())
			assert.EqualError(t, err, tc.want)

			_, wraps := s.(Wrapping)
			assert.False(t, wraps && tc.want == "handler", "the runner's result would be copied")
		})
	}
}

func TestSchedulersWithNothingToCallAreRefused(t *testing.T) {
	loop, circle := new(wrapper), new(ring)
	loop.Scheduler, circle.ring = loop, circle
	const give = "the method SubmitResponse(context.Context, *sched.Request) *sched.Future or Submit("
	for name, tc := range map[string]struct {
		scheduler any
		want      string
	}{
		"not a scheduler":      {42, give},
		"the base":             {Placeholder{}, give},
		"the base, embedded":   {&struct{ Placeholder }{}, give},
		"a nil base":           {struct{ *Placeholder }{}, give},
		"base in an interface": {wrapper{Placeholder{}}, give},
		"another signature":    {basedUnrelated{}, give},
		"embeds itself":        {loop, give},
		"a ring of pointers":   {circle, give},
		"a recursive type":     {ring{}, give},
		"a nil runner":         {(*sched.Runner)(nil), "nil *sched.Runner"},
		"embeds a nil runner":  {passive[int]{}, "nil *sched.Runner"},
		"a nil interface":      {wrapper{}, "nil sched.Scheduler"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Resolve(tc.scheduler)
			assert.ErrorIs(t, err, ErrNoMethod)
			assert.ErrorContains(t, err, tc.want)
			assert.ErrorContains(t, err, fmt.Sprintf("%T", tc.scheduler))
		})
	}
}

// Falling back on the embedded runner would skip the override without a word.
func TestOverridesThatCannotBeCalledAreRefused(t *testing.T) {
	r := newRunner(t)
	for name, tc := range map[string]struct {
		scheduler any
		want      string
	}{
		"nil":                      {nil, "is nil"},
		"Submit needs a pointer":   {byPointer{r}, "pass a pointer"},
		"and so when nested":       {wrapper{byPointer{r}}, "pass a pointer"},
		"SubmitResponse needs one": {responsePointer{r}, "pass a pointer"},
		"unexported interface":     {struct{ concealed }{byValue{r}}, "hides the Submit method of override.byValue"},
		"beside the runner": {struct {
			*sched.Runner
			onlyValue
		}{Runner: r}, "from both sched.Runner and override.onlyValue"},
		"two overrides": {struct {
			byValue
			onlyValue
		}{byValue: byValue{r}}, "from both override.byValue and override.onlyValue"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Resolve(tc.scheduler)
			assert.ErrorContains(t, err, tc.want)
		})
	}
}
