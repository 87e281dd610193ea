package seccomp

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/stub"
)

// commandPolicy keeps the real command behind a stub from running, by whatever path it is called.
func (e *enforcer) commandPolicy(stubs []fence.Cover) notify.Policy {
	if len(stubs) == 0 {
		return notify.Policy{}
	}
	return notify.Policy{Calls: notify.Named("execve", "execveat"), Decide: func(call *notify.Call) notify.Answer {
		var command string
		if err := call.Decode(func() (err error) { command, err = stubbed(call, stubs); return err }); err != nil {
			return e.undecoded(call, err)
		} else if command == "" {
			return notify.Continue
		}
		log := e.services.LogOf(call, &e.log)
		log.Effect(fence.Command, filepath.Base(command), true)
		log.Difference(fence.Difference{Path: command, Message: "the call was blocked: under seccomp a stub answers only when it is found on PATH, so call it by name and leave PATH as it is"})
		return notify.Fail(unix.EACCES)
	}}
}

// stubbed returns the real command that an exec would run, if a stub stands for it: itself,
// as an applet, as an interpreter's script, or as a script's interpreter.
func stubbed(call *notify.Call, stubs []fence.Cover) (string, error) {
	dir, args := int32(unix.AT_FDCWD), call.Args[:]
	if call.Name == "execveat" {
		dir, args = int32(args[0]), args[1:]
	}
	program, err := call.Text(args[0])
	if err != nil {
		return "", err
	}
	command, err := behindStub(call, dir, program, stubs)
	if command != "" || err != nil {
		return command, err
	}
	file, err := call.Resolve(dir, program, true)
	if err != nil || !file.Exists() { // a search of PATH tries each folder
		return "", nil
	}
	exec := stub.Exec{Path: program, Real: file.Name, Argv: call.Argv(args[1])}
	if i := slices.IndexFunc(stubs, func(c fence.Cover) bool { return filepath.Base(c.At) == exec.Applet() }); i >= 0 {
		return stubs[i].At, nil
	}
	script, shebang := exec.Script(), stub.Shebang(file.Name)
	for _, name := range []string{script, shebang} {
		if name == "" {
			continue
		}
		// A file that is not there is for the interpreter, or the kernel, to complain of.
		if command, err = behindStub(call, unix.AT_FDCWD, name, stubs); command != "" || errors.Is(err, notify.ErrUnreadable) {
			return command, err
		}
	}
	return "", nil
}

// behindStub returns the real command that a name leads to, if a stub stands for it. Each
// link on the way counts by itself, since its target may serve other commands too.
func behindStub(call *notify.Call, dir int32, name string, stubs []fence.Cover) (string, error) {
	const maxLinks = 40 // the kernel's own limit
	for range maxLinks + 1 {
		p, err := call.Resolve(dir, name, false)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(stubs, func(c fence.Cover) bool { return c.At == p.Name }) {
			return p.Name, nil
		}
		if name, _ = os.Readlink(p.Name); name == "" || p.Handle != "" {
			break
		} else if !filepath.IsAbs(name) {
			name = filepath.Dir(p.Name) + "/" + name
		}
	}
	return "", nil
}
