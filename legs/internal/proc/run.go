package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Command is a process to run.
type Command struct {
	Argv      []string
	Env       []string
	Dir       string
	Stdin     string
	Timeout   time.Duration
	Linger    time.Duration       // how long what it leaves behind may go on, within Timeout
	MaxOutput int64               // for each stream
	User      *syscall.Credential // nil for this process's own
	// Grace is for a service: how long it has between SIGTERM and SIGKILL when it is stopped.
	// Such a command lingers only if it exits with 0, as one that leaves a daemon does.
	Grace time.Duration
}

// A Cause is why a process was ended before it exited.
type Cause int

// The causes. The zero value means that the process ended by itself.
const (
	TimedOut Cause = iota + 1
	Stopped
	TooMuchOutput
	OverLimit
)

// An Exit is how a process ended.
type Exit struct {
	Code      int // -1 after a signal
	Signal    syscall.Signal
	Cause     Cause
	Killed    []string // the names of the processes that it left behind
	Survivors int      // those of them that could not be killed
	Duration  time.Duration
}

// A Parent is the side that waits for a process.
type Parent struct {
	// Output receives what the process prints on descriptor 1 or 2.
	// The slice is reused. An error ends the process.
	Output func(fd int, p []byte) error
	// Stop is a descriptor that ends the process by becoming readable.
	Stop int
	// Reaper says that every child of this process belongs to the command,
	// and that its orphans come here. They are then all killed and counted.
	// Otherwise only the command's process group is killed.
	Reaper bool
	// Spared are children of a reaper that are not the command's, nor is anything below them.
	Spared []int
	// Start, if set, is handed the step that creates the process, and the attributes that it will use.
	Start func(attr *syscall.SysProcAttr, start func() error) error
	// Started, if set, is called once the command has.
	Started func()
	// Exceeded, if set, is shown the command's processes now and then, and ends them by returning true.
	Exceeded func(pids []int) bool
	// Buffer is scratch space for reading.
	Buffer []byte
}

// reapEvery bounds how long an orphan stays a zombie, which `kill -0` would
// take for a living process.
const reapEvery = 20 * time.Millisecond

// The slots of the poll set. The first three are the child's descriptors.
const (
	slotStdin = iota
	slotStdout
	slotStderr
	slotExit
	slotStop
	slots
)

// A child is one running command.
type child struct {
	Parent
	pid      int
	fds      [slots]unix.PollFd
	stdin    string
	budget   [slotStderr + 1]int64
	status   syscall.WaitStatus
	reaped   bool
	cause    Cause
	started  time.Time
	meterDue time.Time
}

// Run starts cmd on pipes and returns when it and all that it left behind are
// dead. An error means that it never started. The calling thread does all the
// work, so the child inherits that thread's namespaces and restrictions.
func Run(cmd Command, parent Parent) (Exit, error) {
	c := &child{Parent: parent, stdin: cmd.Stdin}
	c.budget[slotStdout], c.budget[slotStderr] = cmd.MaxOutput, cmd.MaxOutput
	for i := range c.fds {
		c.fds[i] = unix.PollFd{Fd: -1, Events: unix.POLLIN}
	}
	defer func() {
		for slot := range slotStop {
			c.close(slot)
		}
	}()
	if err := c.start(cmd); err != nil {
		return Exit{}, err
	}
	if c.Started != nil {
		c.Started()
	}
	c.follow(c.started.Add(cmd.Timeout))
	exit := Exit{Code: -1, Duration: time.Since(c.started)}
	if cmd.Grace == 0 || c.status == 0 {
		c.linger(c.started.Add(min(exit.Duration+cmd.Linger, cmd.Timeout)))
	}
	if cmd.Grace > 0 {
		c.terminate(time.Now().Add(cmd.Grace))
	}
	exit.Killed, exit.Survivors = c.killAll()
	for slot := slotStdout; slot <= slotStderr; slot++ {
		c.drain(slot)
	}
	exit.Cause = c.cause
	if c.reaped && c.status.Exited() {
		exit.Code = c.status.ExitStatus()
	} else if c.reaped {
		exit.Signal = c.status.Signal()
	}
	return exit, nil
}

func (c *child) start(cmd Command) error {
	searched, _ := Getenv(cmd.Env, "PATH")
	path, ok := Find(cmd.Argv[0], searched, cmd.Dir)
	if !ok {
		return fmt.Errorf("%s: command not found on PATH", cmd.Argv[0])
	}
	var theirs []uintptr
	defer func() {
		for _, fd := range theirs {
			_ = unix.Close(int(fd))
		}
	}()
	for slot := range slotExit {
		ours, its, err := pipe()
		if err != nil {
			return fmt.Errorf("cannot make a pipe: %w", err)
		}
		if slot == slotStdin {
			ours, its = its, ours
		}
		c.fds[slot].Fd = int32(ours)
		theirs = append(theirs, uintptr(its))
		// Only a pipe's owner can open it again, as /dev/stderr.
		if u := cmd.User; u != nil {
			if err := ownPipe(its, u); err != nil {
				return fmt.Errorf("cannot run as the user %d: %w", u.Uid, err)
			}
		}
	}
	c.fds[slotStdin].Events = unix.POLLOUT
	if c.stdin == "" {
		c.close(slotStdin)
	} else if err := unix.SetNonblock(int(c.fds[slotStdin].Fd), true); err != nil {
		return err
	}

	exitFD := -1
	c.started = time.Now()
	attr := childAttr(&exitFD, c.Reaper)
	attr.Credential = cmd.User
	start := func() (err error) {
		c.pid, err = Start(path, cmd.Argv, cmd.Env, cmd.Dir, theirs, attr)
		return err
	}
	var err error
	if c.Start != nil {
		err = c.Start(attr, start)
	} else {
		err = start()
	}
	if cmd.User != nil && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot run %s in %s as the user %d: %w; that user must be able to reach both, and legate to change users", path, cmd.Dir, cmd.User.Uid, err)
	} else if err != nil {
		return explain(err, path, cmd.Dir)
	}
	c.fds[slotExit].Fd, c.fds[slotStop].Fd = int32(exitFD), int32(c.Stop)
	return nil
}

// follow moves bytes until the process exits or has to be ended.
func (c *child) follow(deadline time.Time) {
	for !c.reaped && c.cause == 0 {
		wait := min(time.Until(deadline), reapEvery)
		if c.fds[slotExit].Fd < 0 {
			wait = min(wait, time.Millisecond) // no descriptor will announce the exit
		}
		if c.Exceeded != nil {
			wait = min(wait, time.Until(c.meterDue))
		}
		stopped := c.pump(wait)
		c.reap()
		switch {
		case c.reaped:
		case stopped:
			c.cause = Stopped
		case time.Now().After(deadline):
			c.cause = TimedOut
		case c.overLimit():
			c.cause = OverLimit
		}
	}
}

// overLimit takes a reading, if one is due. However many processes the host has,
// readings take no more than a fifth of the time.
func (c *child) overLimit() bool {
	const least = 5 * time.Millisecond
	if c.Exceeded == nil || time.Now().Before(c.meterDue) {
		return false
	}
	began := time.Now()
	var pids []int
	for _, p := range descendants(os.Getpid(), c.Spared) {
		pids = append(pids, p.pid)
	}
	pause := max(least, 4*time.Since(began))
	over := len(pids) > 0 && c.Exceeded(pids)
	c.meterDue = time.Now().Add(pause)
	return over
}

// linger goes on moving bytes while what the process left behind lives, until the deadline.
func (c *child) linger(deadline time.Time) {
	c.close(slotExit) // it stays readable
	for pause := time.Duration(0); c.cause == 0 && time.Now().Before(deadline) && c.leftSome(); pause = min(pause+time.Millisecond, reapEvery) {
		if c.pump(min(time.Until(deadline), pause)) {
			c.cause = Stopped
		} else if c.overLimit() {
			c.cause = OverLimit
		}
	}
}

// pump waits for the pipes, for little longer than wait, and moves what is ready.
// It reports whether the parent has asked to stop.
func (c *child) pump(wait time.Duration) (stopped bool) {
	if _, err := unix.Poll(c.fds[:], int(max(wait, 0).Milliseconds())+1); err != nil {
		return false
	}
	for slot := slotStdout; slot <= slotStderr; slot++ {
		if c.fds[slot].Revents != 0 {
			c.read(slot)
		}
	}
	if c.fds[slotStdin].Revents != 0 {
		c.feed()
	}
	return c.fds[slotStop].Revents != 0
}

func (c *child) feed() {
	n, err := unix.Write(int(c.fds[slotStdin].Fd), []byte(c.stdin[:min(len(c.stdin), len(c.Buffer))]))
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return
	}
	if c.stdin = c.stdin[max(n, 0):]; err != nil || c.stdin == "" {
		c.close(slotStdin)
	}
}

func (c *child) read(slot int) {
	n, err := unix.Read(int(c.fds[slot].Fd), c.Buffer)
	if errors.Is(err, unix.EINTR) {
		return
	}
	c.budget[slot] -= int64(max(n, 0))
	switch {
	case n <= 0:
	case c.budget[slot] < 0:
		c.cause = TooMuchOutput
	case c.Output(slot, c.Buffer[:n]) != nil:
		c.cause = Stopped
	default:
		return
	}
	c.close(slot)
}

// drain takes what is left in a pipe. It does not wait for the end of the
// file: someone outside the command may have been handed the other end.
func (c *child) drain(slot int) {
	if c.fds[slot].Fd >= 0 && unix.SetNonblock(int(c.fds[slot].Fd), true) != nil {
		return
	}
	for c.fds[slot].Fd >= 0 {
		c.read(slot)
	}
}

func (c *child) close(slot int) {
	if fd := c.fds[slot].Fd; fd >= 0 {
		_ = unix.Close(int(fd))
		c.fds[slot].Fd = -1
	}
}
