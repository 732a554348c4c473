package delivery

import "context"

// A Permit is that of a request whose sink is called under it.
type Permit interface {
	// Pause gives the permit up while wait runs.
	Pause(wait func() error) error
	// SetSending says whether some of the request's memory is on its way to the reader, and so will be freed.
	SetSending(bool)
}

type permitKey struct{}

// WithPermit returns the context for a sink that is called under permit.
func WithPermit(ctx context.Context, permit Permit) context.Context {
	return context.WithValue(ctx, permitKey{}, permit)
}

// PermitFrom returns ctx's Permit, or nil.
func PermitFrom(ctx context.Context) Permit {
	permit, _ := ctx.Value(permitKey{}).(Permit)
	return permit
}
