package gnetserver

import (
	"fmt"
	"log/slog"
	"sync"

	"github.com/panjf2000/gnet/v2/pkg/logging"
)

var defaultLoggerMu sync.Mutex

// keepDefaultLogger calls start, and then restores gnet's process-wide logger. Starting
// loops replaces that logger, and the program may be using it.
func keepDefaultLogger(start func()) {
	defaultLoggerMu.Lock()
	defer defaultLoggerMu.Unlock()
	defer logging.SetDefaultLoggerAndFlusher(logging.GetDefaultLogger(), logging.GetDefaultFlusher())
	start()
}

// logger takes gnet's messages, which would otherwise go to standard output.
type logger struct{ to *slog.Logger }

func (l logger) Debugf(string, ...any) {}
func (l logger) Infof(string, ...any)  {}

func (l logger) Warnf(format string, args ...any) {
	l.to.Warn("tablewire: gnet", "message", fmt.Sprintf(format, args...))
}

func (l logger) Errorf(format string, args ...any) {
	l.to.Error("tablewire: gnet", "message", fmt.Sprintf(format, args...))
}

func (l logger) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
