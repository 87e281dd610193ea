package stub

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// patience is how long a stub waits for a pipe to end. It is read on afterwards.
const patience = 100 * time.Millisecond

// An inbox takes the descriptors that stubs hand over, and reads them. It goes on
// with no leg, since a service may call a stub at any time.
type inbox struct {
	socket   int
	view     func() fs.FS
	closed   latch
	routines sync.WaitGroup
	leg      atomic.Pointer[session] // nil between legs
	held     sync.Map                // the names of the pipes that [inbox.drainLater] has
}

// A latch is a pipe whose closing wakes the goroutines that poll it beside their own descriptors.
type latch struct{ out, in *os.File }

func newLatch() (l latch, err error) {
	l.out, l.in, err = os.Pipe()
	return l, err
}

// await waits until fd can be read or the latch is closed, and reports each.
func (l latch) await(fd int) (ready, closed bool) {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(l.out.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents != 0, fds[1].Revents != 0
		}
	}
}

// close wakes the goroutines that wait on the latch, and returns once they have ended.
func (l latch) close(waiting *sync.WaitGroup) {
	_ = l.in.Close()
	waiting.Wait()
	_ = l.out.Close()
}

func listen(root root, dir string, view func() fs.FS) (*inbox, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(socket)
	path := dir + "/" + socketName
	short := path
	if len(path) >= len(unix.RawSockaddrUnix{}.Path) {
		short = fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName)
	}
	in := &inbox{socket: socket, view: view}
	if err = errors.Join(unix.Bind(socket, &unix.SockaddrUnix{Name: short}), root.chmod(path, 0o666)); err == nil {
		in.closed, err = newLatch()
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(socket))
	}
	in.routines.Go(in.receive)
	return in, nil
}

func (in *inbox) close() {
	in.leg.Store(nil)
	in.closed.close(&in.routines)
	_ = unix.Close(in.socket)
}

func (in *inbox) receive() {
	message, attached := make([]byte, 512), make([]byte, unix.CmsgSpace(2*4))
	for {
		if _, closed := in.closed.await(in.socket); closed {
			return
		}
		n, size, _, _, _ := unix.Recvmsg(in.socket, message, attached, 0)
		var fds []int
		if messages, _ := unix.ParseSocketControlMessage(attached[:max(size, 0)]); len(messages) == 1 {
			fds, _ = unix.ParseUnixRights(&messages[0])
		}
		for _, fd := range fds {
			unix.CloseOnExec(fd)
		}
		if len(fds) == 2 {
			name, caller, _ := strings.Cut(string(message[:n]), "/")
			in.take(name, caller, fds[0], sync.OnceFunc(func() { _ = unix.Close(fds[1]) }))
			continue
		}
		in.leg.Load().fail(errors.New("a stub's input did not reach legate: raise the limit on open files"))
		for _, fd := range fds {
			_ = unix.Close(fd)
		}
	}
}

// take starts to read one input, if it is to be read. release lets the stub answer.
func (in *inbox) take(name, caller string, fd int, release func()) {
	var input unix.Stat_t
	_ = unix.Fstat(fd, &input) // the descriptor is open
	leg := in.leg.Load()
	if leg.keep(name, fd, release) {
		if input.Mode&unix.S_IFMT != unix.S_IFREG {
			time.AfterFunc(patience, release)
		}
		return
	}
	defer release()
	if !in.alone(caller, input.Ino) {
		if pipe := fmt.Sprintf("pipe:[%d]", input.Ino); leg != nil && in.reads("proc/"+caller+"/fd/0", pipe) {
			in.drainLater(leg, caller, pipe, fd)
		} else {
			_ = unix.Close(fd)
		}
		return
	}
	in.routines.Go(func() {
		pour(fd, in.closed, func(p []byte, total int64) bool {
			// What is still written once its leg has ended is a service's, and has no bound.
			if leg == nil || leg != in.leg.Load() || leg.allows(total) {
				return true
			}
			if !repeatsOneLine(p) {
				leg.cutOff(name)
			}
			return false
		})
	})
}

// pour hands what it reads to use, until the input ends or use returns false, and closes fd.
// Once the latch is closed it takes only what a pipe can hold.
func pour(fd int, ended latch, use func(p []byte, total int64) bool) {
	defer unix.Close(fd)
	const largestPipe = 1 << 20
	buffer := make([]byte, 64<<10)
	for total, late := int64(0), 0; late <= largestPipe; {
		ready, closed := ended.await(fd)
		if !ready {
			return
		}
		n, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		}
		if total += int64(n); n <= 0 || !use(buffer[:n], total) {
			return
		} else if closed {
			late += n
		}
	}
}

// repeatsOneLine reports whether p is one short line over and over, as yes prints. On the host too, that ends in a broken pipe.
func repeatsOneLine(p []byte) bool {
	const longest = 8
	for period := 1; period <= longest && period < len(p); period++ {
		if bytes.IndexByte(p[:period], '\n') >= 0 && bytes.Equal(p[period:], p[:len(p)-period]) {
			return true
		}
	}
	return false
}

// alone reports whether a stub's caller is known to have other input than the pipe with this inode.
func (in *inbox) alone(caller string, inode uint64) bool {
	target, err := fs.ReadLink(in.view(), "proc/"+caller+"/fd/0")
	if path, named := strings.CutPrefix(target, "/"); named {
		info, err := fs.Stat(in.view(), path)
		return err == nil && (info.Mode().Type() != fs.ModeNamedPipe || info.Sys().(*syscall.Stat_t).Ino != inode)
	}
	return err == nil && !strings.HasSuffix(target, fmt.Sprintf(":[%d]", inode))
}
