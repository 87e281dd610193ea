//go:build !linux

package landlock

import "errors"

func restrict([]string) error { return errors.New("it needs Linux") }
