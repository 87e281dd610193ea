package stub

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxDrained ends an input that never would, such as that of yes.
	maxDrained = 2 << 30
	// maxKept bounds the input that is kept in one leg.
	maxKept = 256 << 20
	// patience is how long a stub waits for a pipe to end. It is read on afterwards.
	patience = 100 * time.Millisecond
)

// Reading says how the stubs' input is read in one leg.
type Reading struct {
	// Keep has a writer for each stub whose input is wanted, which gets it when the leg has ended.
	Keep map[string]io.Writer
	// Files is the leg's view, for its /proc.
	Files fs.FS
	// For is how long a pipe that has a writer is read.
	For time.Duration
}

// An inbox takes the descriptors that stubs hand over, and reads them.
type inbox struct {
	dir    string
	socket int

	Reading
	ended, ender *os.File // a pipe that is closed when the leg has ended
	readers      sync.WaitGroup
	calls        []*call // those whose input is kept, in order

	mu    sync.Mutex
	spool *os.File // the kept input of all calls, in the order of its coming
	size  int64
	cut   []string
	err   error
}

// A call is one input of a stub, and the places of its parts in the spool.
type call struct {
	name  string
	parts []part
}

type part struct{ start, end int64 }

func listen(dir string) (*inbox, error) {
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
	if err := errors.Join(unix.Bind(socket, &unix.SockaddrUnix{Name: short}), os.Chmod(path, 0o666)); err != nil {
		return nil, errors.Join(err, unix.Close(socket))
	}
	return &inbox{dir: dir, socket: socket}, nil
}

// Read starts to read the stubs' input, until [Folder.Collect].
func (f *Folder) Read(reading Reading) (err error) {
	in := f.inbox
	if in == nil {
		return nil
	}
	*in = inbox{dir: in.dir, socket: in.socket, Reading: reading}
	if in.ended, in.ender, err = os.Pipe(); err == nil {
		in.readers.Go(in.receive)
	}
	return err
}

// await reports whether fd can be read. It gives up when the leg has ended.
func (in *inbox) await(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(in.ended.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents != 0
		}
	}
}

func (in *inbox) receive() {
	message, attached := make([]byte, 512), make([]byte, unix.CmsgSpace(2*4))
	for in.await(in.socket) {
		n, size, _, _, err := unix.Recvmsg(in.socket, message, attached, 0)
		var fds []int
		if messages, _ := unix.ParseSocketControlMessage(attached[:max(size, 0)]); len(messages) == 1 {
			fds, _ = unix.ParseUnixRights(&messages[0])
		}
		if err != nil || len(fds) != 2 {
			in.fail(errors.New("a stub's input did not reach legate: raise the limit on open files"))
			for _, fd := range fds {
				_ = unix.Close(fd)
			}
			continue
		}
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
		name, caller, _ := strings.Cut(string(message[:n]), "/")
		c := &call{name: name}
		if in.Keep[name] != nil {
			in.calls = append(in.calls, c)
		}
		in.readers.Go(func() { in.take(c, caller, fds[0], sync.OnceFunc(func() { _ = unix.Close(fds[1]) })) })
	}
}

// take reads one input, if it is to be read, and lets the stub answer.
func (in *inbox) take(c *call, caller string, fd int, release func()) {
	defer release()
	defer unix.Close(fd)
	var input unix.Stat_t
	_ = unix.Fstat(fd, &input) // the descriptor is open
	switch kind, keep := input.Mode&unix.S_IFMT, in.Keep[c.name] != nil; {
	case !keep && !in.alone(caller, input.Ino):
		return
	case !keep:
		release()
	case kind != unix.S_IFREG:
		defer time.AfterFunc(patience, release).Stop()
	}
	buffer, deadline := make([]byte, 64<<10), time.Now().Add(in.For)
	for total := int64(0); in.await(fd); {
		n, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		} else if n <= 0 {
			return
		}
		in.keep(c, buffer[:n])
		if total += int64(n); total > maxDrained || time.Now().After(deadline) {
			in.cutOff(c, buffer[:n])
			return
		}
	}
}

// alone reports whether a stub's caller is known to have other input than the pipe with this inode.
func (in *inbox) alone(caller string, inode uint64) bool {
	target, err := fs.ReadLink(in.Files, "proc/"+caller+"/fd/0")
	if path, named := strings.CutPrefix(target, "/"); named {
		info, err := fs.Stat(in.Files, path)
		return err == nil && (info.Mode().Type() != fs.ModeNamedPipe || info.Sys().(*syscall.Stat_t).Ino != inode)
	}
	return err == nil && !strings.HasSuffix(target, fmt.Sprintf(":[%d]", inode))
}

func (in *inbox) keep(c *call, p []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.Keep[c.name] == nil || in.err != nil {
		return
	}
	if in.size+int64(len(p)) > maxKept {
		in.err = fmt.Errorf("the stub %s read more than %d MiB, which is the most that can be checked", c.name, maxKept>>20)
		return
	}
	if in.spool == nil {
		if in.spool, in.err = os.CreateTemp(in.dir, "spool"); in.err != nil {
			return
		}
		_ = os.Remove(in.spool.Name()) // the folder's removal is the second chance
	}
	if _, err := in.spool.Write(p); err != nil {
		in.err = fmt.Errorf("cannot keep what the stub %s read: %w", c.name, err)
	}
	if len(c.parts) == 0 || c.parts[len(c.parts)-1].end != in.size {
		c.parts = append(c.parts, part{start: in.size})
	}
	in.size += int64(len(p))
	c.parts[len(c.parts)-1].end = in.size
}

// cutOff notes an input that is closed before its end, unless its last bytes are the
// one answer that yes repeats: that ends in a broken pipe on the host too.
func (in *inbox) cutOff(c *call, last []byte) {
	const longestAnswer = 8
	for period := 1; period <= longestAnswer && 2*period < len(last); period++ {
		if bytes.Contains(last[:period], []byte("\n")) && bytes.Equal(last[period:], last[:len(last)-period]) && in.Keep[c.name] == nil {
			return
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !slices.Contains(in.cut, c.name) {
		in.cut = append(in.cut, c.name)
	}
}

func (in *inbox) fail(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.err = cmp.Or(in.err, err)
}

// end takes what is left in the pipes, and writes out what was kept, a call at a time.
func (in *inbox) end() (cut []string, err error) {
	if in.ender == nil {
		return nil, nil
	}
	_ = in.ender.Close()
	in.readers.Wait()
	_, in.ender = in.ended.Close(), nil
	if in.spool == nil {
		return in.cut, in.err
	}
	defer in.spool.Close()
	for _, c := range in.calls {
		for _, p := range c.parts {
			if in.err == nil {
				_, in.err = io.Copy(in.Keep[c.name], io.NewSectionReader(in.spool, p.start, p.end-p.start))
			}
		}
	}
	return in.cut, in.err
}
