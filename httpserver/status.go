package httpserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A refusal is an error with a status that its kind does not tell.
type refusal struct {
	status int
	error
}

func (r refusal) Unwrap() error { return r.error }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case serve.Unauthenticated(err):
		return http.StatusUnauthorized
	case errors.Is(err, sched.ErrOverloaded):
		return http.StatusTooManyRequests
	case sched.Retryable(err):
		return http.StatusServiceUnavailable
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	case errors.Is(err, datatable.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, sched.ErrRejected):
		return http.StatusBadRequest
	}
	switch sched.ExceptionFor(err).Code {
	case datatable.CodeSQLParsing, datatable.CodeValidation, datatable.CodeUnknownColumn, datatable.CodeTableMissing:
		return http.StatusBadRequest
	case datatable.CodeAccessDenied:
		return http.StatusForbidden
	default:
		return http.StatusInternalServerError
	}
}

// An errorBody says why a request failed before its first byte.
type errorBody struct {
	Reason  string         `json:"reason"`
	Message string         `json:"message"`
	Code    datatable.Code `json:"code"`
}

func writeError(w http.ResponseWriter, err error, timeout time.Duration) {
	status, header := statusOf(err), w.Header()
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodPost)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	if sched.NeverRan(err) {
		header.Set(wire.NeverRanHeader, "true")
	}
	header.Set("Content-Type", "application/json")
	exception := sched.ExceptionFor(err)
	reason, message, _ := strings.Cut(exception.Message, ": ")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(timeout)) // where there are deadlines
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(errorBody{reason, message, exception.Code}) //nolint:errchkjson // it fails only if the client has gone
}
