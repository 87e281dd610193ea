//go:build !linux

package deploy

import "errors"

// asRealUser needs ids that belong to one thread, which only Linux has.
func (identity) asRealUser(func()) error { return errors.ErrUnsupported }
