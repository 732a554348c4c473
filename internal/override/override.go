// Package override finds out which of SubmitResponse and the byte-slice Submit a
// scheduler's author wrote, as opposed to inherited by embedding.
//
// Go has no virtual methods. If a type embeds a scheduler and declares only Submit, a call
// of SubmitResponse would go to the embedded value and skip that Submit. So the servers
// and package compat call [Resolve] once, at the start. It finds the outermost declaration
// by reflection (declarations.go), and adapts a Submit with [Wrapping] (adapter.go).
package override

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/tablewire/tablewire/sched"
)

// ErrNoMethod is wrapped by the error for a scheduler that has nothing to call.
var ErrNoMethod = errors.New("the scheduler implements neither SubmitResponse nor Submit")

// A Placeholder makes a type that embeds it a [sched.Scheduler] in name only.
type Placeholder struct{}

// SubmitResponse fails, since an embedded value cannot reach the Submit of the
// type around it. [Resolve] never picks it.
func (Placeholder) SubmitResponse(context.Context, *sched.Request) *sched.Future {
	return failed("compat.Base has no SubmitResponse of its own: call the scheduler through compat.New")
}

// Resolve returns a scheduler that leads to the outermost of s's two methods.
// SubmitResponse wins a tie.
func Resolve(s any) (sched.Scheduler, error) {
	if s == nil {
		return nil, errors.New("the scheduler is nil")
	}
	root := reflect.ValueOf(s)
	responses, submits := submitResponse.declarations(root), submit.declarations(root)

	if works(responses) && (len(submits) == 0 || responses[0].depth <= submits[0].depth) {
		if len(submits) > 1 && responses[0].depth == submits[0].depth {
			return nil, ambiguous(s, submit, submits)
		}
		return receiver[sched.Scheduler](s, submitResponse, responses)
	}
	if works(submits) {
		submitter, err := receiver[Submitter](s, submit, submits)
		if err != nil {
			return nil, err
		}
		return Wrapping{submitter}, nil
	}
	for _, d := range append(responses, submits...) {
		if d.nilType != nil && !d.isPlaceholder() {
			return nil, fmt.Errorf("%w: %T would get them from a nil %v", ErrNoMethod, s, d.nilType)
		}
	}
	return nil, fmt.Errorf("%w: give %T the method %v or %v", ErrNoMethod, s, submitResponse, submit)
}

func works(declarations []part) bool {
	return len(declarations) > 0 && declarations[0].nilType == nil && !declarations[0].isPlaceholder()
}

// receiver returns what to call m on. That is s itself, unless something hides
// the method, as an embedded sched.Scheduler hides its value's Submit.
func receiver[I any](s any, m method, declarations []part) (I, error) {
	found, ok := s.(I)
	if ok {
		return found, nil
	}
	if len(declarations) > 1 {
		return found, ambiguous(s, m, declarations)
	}
	value := declarations[0].value
	declarer := value.Type()
	if value.CanAddr() {
		value = value.Addr()
	}
	if !value.Type().Implements(m.iface) {
		return found, fmt.Errorf("the %s method of %v has a pointer receiver, but the scheduler holds a value: pass a pointer", m.name(), declarer)
	}
	if !value.CanInterface() {
		return found, fmt.Errorf("%T hides the %s method of %v: %s", s, m.name(), declarer, chooseExplicitly)
	}
	found, _ = reflect.TypeAssert[I](value)
	return found, nil
}

const chooseExplicitly = "choose a method with compat.FromSubmit or compat.FromSubmitResponse"

func ambiguous(s any, m method, declarations []part) error {
	return fmt.Errorf("%T gets %s from both %v and %v: declare it on the outer type, or %s",
		s, m.name(), declarations[0].value.Type(), declarations[1].value.Type(), chooseExplicitly)
}
