package sched

import (
	"fmt"

	"github.com/tablewire/tablewire/datatable/param"
)

// checkParams refuses parameters that are invalid, or that the handler would not look at.
func (r *Runner) checkParams(params []param.Param) error {
	if len(params) == 0 {
		return nil
	}
	if !r.config.AcceptParams {
		return fmt.Errorf("%w: this handler takes no parameters", ErrBadRequest)
	}
	if err := param.Validate(params); err != nil {
		return fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	return nil
}
