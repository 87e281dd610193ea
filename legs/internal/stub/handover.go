package stub

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// handOverVariable tells this program that a stub has started it, and holds the stubs' folder.
const handOverVariable = "LEGATE_STUB_FOLDER"

const socketName = "input"

func init() {
	if dir := os.Getenv(handOverVariable); dir != "" && len(os.Args) == 3 {
		if err := handOver(dir, strings.Join(os.Args[1:], "/")); err != nil {
			fmt.Fprintln(os.Stderr, "legate: a stub cannot pass its input on:", err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// handOver sends standard input to legate, with a pipe that legate closes once the stub may answer.
func handOver(dir, message string) error {
	released, release, err := os.Pipe()
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err == nil {
		err = os.Chdir(dir) // its path may be too long for a socket's
	}
	if err != nil {
		return err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Sendmsg(socket, []byte(message), unix.UnixRights(0, int(release.Fd())), &unix.SockaddrUnix{Name: socketName}, 0)
	}
	if err = errors.Join(err, release.Close()); err == nil {
		_, _ = released.Read(make([]byte, 1)) // it can only end
	}
	return err
}
