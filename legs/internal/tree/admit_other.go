//go:build !linux

package tree

import "errors"

// Admit needs the access control lists of Linux.
func Admit(string, []int) error { return errors.ErrUnsupported }
