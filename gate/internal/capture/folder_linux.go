package capture

import "golang.org/x/sys/unix"

// folderFlags opens a folder only to look names up in it, which needs no right to list it.
const folderFlags = unix.O_PATH | unix.O_DIRECTORY
