// Package fate marks an error with what became of its request, so that a client can tell
// whether it is safe to send the request again.
//
// Servers and transports add the marks, with [NeverRan] and [Disconnected]. sched.NeverRan
// and package failover read them. A mark changes neither the error's text nor what it
// matches, and the outermost one counts.
package fate

import "errors"

// Key and NeverRanValue are the metadata entry by which an error's table says that the
// request never ran. It is not put in the error's message, because a proxy passes messages
// on, and would then seem to say it of its own request. The format allows only Pinot's
// keys, and this one is free text that a broker does not add up.
const (
	Key           = "traceInfo"
	NeverRanValue = "neverRan"
)

type mark struct {
	error
	neverRan, disconnected bool
}

func (m *mark) Unwrap() error { return m.error }

// NeverRan marks err as that of a request which certainly did not run.
func NeverRan(err error) error { return &mark{err, true, IsDisconnected(err)} }

// A Tag is embedded in an error to hold the mark of [NeverRan] in place. Callers can then still assert the error's type.
type Tag struct{ neverRan bool }

func (t *Tag) ownTag() *Tag { return t } //nolint:unused // called through tagged, on errors of other packages

type tagged interface {
	error
	ownTag() *Tag
}

// TagNeverRan marks err in place, and returns it.
func TagNeverRan[E tagged](err E) E {
	err.ownTag().neverRan = true
	return err
}

// MayHaveRun removes the mark of [NeverRan]. It is for the error of a request's last
// attempt, when an earlier attempt may have run.
func MayHaveRun(err error) error {
	if !IsNeverRan(err) {
		return err
	}
	return &mark{err, false, IsDisconnected(err)}
}

// Disconnected marks err as that of a connection which failed, or could not be made.
func Disconnected(err error) error { return &mark{err, IsNeverRan(err), true} }

// Clear hides the marks of an error that was about another request, such as one that a handler made.
func Clear(err error) error {
	_, marked := errors.AsType[*mark](err)
	if !marked && !IsNeverRan(err) {
		return err
	}
	return &mark{error: err}
}

// IsDisconnected reports whether err has the mark of [Disconnected].
func IsDisconnected(err error) bool {
	m, ok := errors.AsType[*mark](err)
	return ok && m.disconnected
}

// IsNeverRan reports whether err has the mark of [NeverRan]. Of joined errors, all must.
func IsNeverRan(err error) bool {
	switch err := err.(type) { //nolint:errorlint // errors.As would settle for one branch of a join
	case *mark:
		return err.neverRan
	case tagged:
		return err.ownTag().neverRan
	case interface{ Unwrap() error }:
		return IsNeverRan(err.Unwrap())
	case interface{ Unwrap() []error }:
		parts := err.Unwrap()
		for _, part := range parts {
			if !IsNeverRan(part) {
				return false
			}
		}
		return len(parts) > 0
	}
	return false
}
