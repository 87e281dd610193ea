package notify

import (
	"maps"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// native has this architecture's system calls. It is nil if the library has no table for it.
var native, errNoTable = arch.GetInfo("")

func callName(number uint32) string { return native.SyscallNumbers[int(number)] }

// assemble builds the filter that sends the policies' calls to the listener.
//
// It uses the library's assembler and not its Policy type, whose code compares
// an argument with call numbers once a condition has failed.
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
	p := seccomp.NewProgram()
	for _, number := range slices.Sorted(maps.Keys(matches)) {
		notify, otherCall := p.NewLabel(), p.NewLabel()
		p.JmpIfTrue(bpf.JumpNotEqual, uint32(number), otherCall)
		if !slices.ContainsFunc(matches[number], func(m Match) bool { return m.AnyBits == 0 }) {
			for _, m := range matches[number] {
				p.LdLo(uint32(m.Arg))
				p.JmpIfTrue(bpf.JumpBitsSet, m.AnyBits, notify)
			}
			p.Ret(seccomp.ActionAllow)
		}
		p.SetLabel(notify)
		p.Ret(seccomp.ActionUserNotify)
		p.SetLabel(otherCall)
	}
	p.Ret(seccomp.ActionAllow)
	body, err := p.Assemble()
	if err != nil {
		return nil, err
	}

	const numberAt, archAt = 0, 4 // in struct seccomp_data
	raw, err := bpf.Assemble(append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: archAt, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.ID), SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
		bpf.LoadAbsolute{Off: numberAt, Size: 4},
	}, body...))
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return filter, err
}
