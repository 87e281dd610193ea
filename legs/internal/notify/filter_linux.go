package notify

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// native has this architecture's system calls. It is nil if the library has no table for it.
var native, errNoTable = arch.GetInfo("")

// newestKnown is the last system call that the policies were written to account for.
// Raise it only after reading what the later ones can change.
const newestKnown = unix.SYS_OPEN_TREE_ATTR

// Offsets in the kernel's struct seccomp_data, on a little-endian machine.
const numberAt, archAt, addressAt, firstArgAt = 0, 4, 8, 16

var (
	allow   = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	unknown = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
)

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }

// assemble builds the filter that sends the policies' calls to the listener.
func (l Listener) assemble() ([]unix.SockFilter, error) {
	if errNoTable != nil {
		return nil, errNoTable
	}
	matches := map[int][]Match{}
	for _, policy := range l.Policies {
		for _, m := range policy.Calls {
			if number, ok := native.SyscallNames[m.Name]; ok {
				matches[number] = append(matches[number], m)
			}
		}
	}
	program := []bpf.Instruction{load(archAt), bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.ID), SkipTrue: 1}, allow, load(numberAt)}
	if l.Foreign != nil {
		program[2] = bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
		program = append(program, bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: newestKnown, SkipFalse: 1}, unknown)
	} else if l.OtherABI != nil {
		const brk, exitOn386, exitOnARM = 45, 252, 248
		program = []bpf.Instruction{
			load(archAt), bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.ID), SkipTrue: 6},
			load(numberAt), bpf.JumpIf{Cond: bpf.JumpEqual, Val: brk, SkipTrue: 2}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: exitOn386, SkipTrue: 1},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: exitOnARM, SkipFalse: 1}, bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}, allow,
			load(numberAt),
		}
	}
	own, err := exemptOwnCalls(matches)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(matches)
	if err != nil {
		return nil, err
	}
	raw, err := bpf.Assemble(slices.Concat(program, own, chosen))
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return filter, err
}

// choose sends the matched calls to the listener, and allows all others.
//
// It uses the library's assembler and not its Policy type, whose code compares
// an argument with call numbers once a condition has failed.
func choose(matches map[int][]Match) ([]bpf.Instruction, error) {
	p := seccomp.NewProgram()
	for _, number := range slices.Sorted(maps.Keys(matches)) {
		notify, otherCall := p.NewLabel(), p.NewLabel()
		p.JmpIfTrue(bpf.JumpNotEqual, uint32(number), otherCall)
		if !slices.ContainsFunc(matches[number], Match.always) {
			for _, m := range matches[number] {
				if p.LdLo(uint32(m.Arg)); m.Equals != 0 {
					p.JmpIfTrue(bpf.JumpEqual, m.Equals, notify)
				} else if m.Outside[1] != 0 {
					p.JmpIfTrue(bpf.JumpLessThan, m.Outside[0], notify)
					p.JmpIfTrue(bpf.JumpGreaterThan, m.Outside[1], notify)
				} else {
					p.JmpIfTrue(bpf.JumpBitsSet, m.AnyBits, notify)
				}
			}
			p.Ret(seccomp.ActionAllow)
		}
		p.SetLabel(notify)
		p.Ret(seccomp.ActionUserNotify)
		p.SetLabel(otherCall)
	}
	p.Ret(seccomp.ActionAllow)
	return p.Assemble()
}

// exemptOwnCalls lets through the calls that this program makes without yielding to
// Go's scheduler: the exec that starts a leg, the kill that ends it, and the runtime's
// signals to its own threads. If one of those waited for the listener, the listener
// might never get to run. The first two are known by the address of their instruction.
func exemptOwnCalls(matches map[int][]Match) (program []bpf.Instruction, err error) {
	exempt := func(number uint32, offset uint32, value uint64) {
		program = append(program,
			bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: number, SkipTrue: 6},
			load(offset), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: uint32(value), SkipTrue: 3},
			load(offset+4), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: uint32(value >> 32), SkipTrue: 1},
			allow, load(numberAt))
	}
	if matches[unix.SYS_TGKILL] != nil {
		exempt(unix.SYS_TGKILL, firstArgAt, uint64(os.Getpid()))
	}
	var address uint64
	for _, number := range []int{unix.SYS_KILL, native.SyscallNames["execve"]} {
		if matches[number] == nil {
			continue
		}
		if address == 0 {
			if address, err = callAddress(); err != nil {
				return nil, fmt.Errorf("cannot tell legate's own system calls from a leg's: %w", err)
			}
		}
		exempt(uint32(number), addressAt, address)
	}
	return program, nil
}

// callAddress returns the address from which package syscall enters the kernel. A
// thread that reads its own syscall file finds that of the reading itself.
func callAddress() (uint64, error) {
	fd, err := unix.Open("/proc/thread-self/syscall", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	var line [256]byte
	n, _, errno := syscall.RawSyscall(unix.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(&line)), uintptr(len(line)))
	if errno != 0 {
		return 0, errno
	}
	text := strings.TrimSpace(string(line[:n]))
	return strconv.ParseUint(text[strings.LastIndexByte(text, ' ')+1:], 0, 64)
}
