//go:build !linux

package deploy

import "errors"

// asRealUser needs ids that belong to one thread, which only Linux has.
func (account) asRealUser(func()) error { return errors.ErrUnsupported }
