package seccomp

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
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

// stubbed returns the real command that an exec would run, itself or as an interpreter's script, if a stub stands for it.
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
	if command != "" || err != nil || !interpreter.MatchString(filepath.Base(program)) {
		return command, err
	}
	if script := firstOperand(call, args[1]); script != "" {
		if command, err = behindStub(call, unix.AT_FDCWD, script, stubs); errors.Is(err, notify.ErrUnreadable) {
			return "", err
		}
	}
	return command, nil // a script that is not there is for the interpreter to complain of
}

var interpreter = regexp.MustCompile(`^(sh|[bd]?ash|[kz]sh|python|perl|ruby|node|php)[0-9.]*$`)

// firstOperand returns the first of an exec's arguments that is no option. It is empty if
// an option says that what follows is code or a module, and not a file.
func firstOperand(call *notify.Call, argv uint64) string {
	const most = 8
	var pointers [most * unix.SizeofPtr]byte
	n, _ := call.Read(argv+unix.SizeofPtr, pointers[:]) // the list may end where memory does
	for pointer := range slices.Chunk(pointers[:n-n%unix.SizeofPtr], unix.SizeofPtr) {
		arg, err := call.Text(binary.NativeEndian.Uint64(pointer))
		if err != nil || arg == "-c" || arg == "-m" {
			break
		} else if !strings.HasPrefix(arg, "-") {
			return arg
		}
	}
	return ""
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
		if slices.ContainsFunc(stubs, func(stub fence.Cover) bool { return stub.At == p.Name }) {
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
