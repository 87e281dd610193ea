package capture

import "golang.org/x/sys/unix"

// folderFlags opens a folder to look names up in it.
const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY
