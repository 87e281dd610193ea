//go:build !linux

package landlock

import "errors"

func onMainThread() bool { return false }

func restrict([]string) error { return errors.New("it needs Linux") }
