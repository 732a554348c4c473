package serve

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/override"
	"github.com/tablewire/tablewire/sched"
)

// Config is a server's settings, as its user gave them.
type Config struct {
	Scheduler sched.Scheduler
	Intake    sched.Intake
	Limits    Limits
	Logger    *slog.Logger
	// Encode, if set, makes each frame, and responses need not be tables.
	Encode func(sched.Reply) *databuffer.Buffer
}

// A Server is the part of a server that does not depend on its transport. The
// zero value can be shut down and can count connections; requests need [Server.Configure].
type Server struct {
	Roster
	Limits
	Log

	configuring sync.Mutex
	scheduler   sched.Scheduler
	intake      sched.Intake
	encoder     func(sched.Reply) *databuffer.Buffer
	lookups     lookups
}

// Configure checks the settings and fills in their defaults. Once it has succeeded, later calls do nothing.
func (s *Server) Configure(config Config) error {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	if s.scheduler != nil {
		return nil
	}
	if config.Scheduler == nil {
		return errors.New("tablewire: the server has no Scheduler")
	}
	if err := cmp.Or(config.Limits.check(), s.lookups.configure(&config.Intake)); err != nil {
		return err
	}
	// This decides whether requests go to SubmitResponse, or to a byte-slice Submit that overrides it.
	scheduler, err := override.Resolve(config.Scheduler)
	if err != nil {
		return fmt.Errorf("tablewire: %w", err)
	}
	s.scheduler, s.intake, s.encoder = scheduler, config.Intake, config.Encode
	s.Limits, s.Log = config.Limits.WithDefaults(), NewLog(config.Logger)
	return nil
}

// A Log takes what only the operator should see. Text from a peer goes only into attributes, which handlers quote.
type Log struct{ Logger *slog.Logger }

// NewLog returns a log on logger, or on the default one if that is nil.
func NewLog(logger *slog.Logger) Log { return Log{cmp.Or(logger, slog.Default())} }

// Recover turns a panic in the user's code into an error. It must be deferred.
func (l Log) Recover(err *error, where string) {
	if value := recover(); value != nil {
		l.Logger.Error("tablewire: panic in "+where, "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
		*err = fmt.Errorf("%w: %s panicked", sched.ErrInternal, where)
	}
}
