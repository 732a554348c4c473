package delivery

import "context"

// A Pause gives up a request's permit while wait runs.
type Pause func(wait func() error) error

type pauseKey struct{}

// WithPause returns the context for a sink that is called under the request's permit.
func WithPause(ctx context.Context, pause Pause) context.Context {
	return context.WithValue(ctx, pauseKey{}, pause)
}

// PauseFrom returns ctx's Pause, or nil.
func PauseFrom(ctx context.Context) Pause {
	pause, _ := ctx.Value(pauseKey{}).(Pause)
	return pause
}
