//go:build !linux

package rootfs

import (
	"io/fs"
	"os"
)

// At is never reached on this system, where no fence gives legs a root of their own.
func At(*os.File) fs.FS { return nil }
