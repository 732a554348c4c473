package serve

import (
	"errors"

	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/internal/override"
	"github.com/tablewire/tablewire/sched"
)

// checkParams keeps parameters from a scheduler that may not know of them. A bare
// Runner decides for itself. One that wraps it may not: a cache might key on the query alone.
func (s *Server) checkParams(params []param.Param) error {
	if _, isRunner := s.scheduler.(*sched.Runner); len(params) == 0 || isRunner {
		return nil
	}
	if _, takesSlices := s.scheduler.(override.Wrapping); takesSlices || !s.intake.AcceptParams {
		return BadRequest(errors.New("this server's scheduler takes no parameters"))
	}
	return BadRequest(param.Validate(params))
}
