package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	errNoXattr = unix.ENOATTR
	noAtime    = 0
	setLock    = unix.F_SETLK
)

func punchHole(*os.File, extent) error { return errors.ErrUnsupported }
