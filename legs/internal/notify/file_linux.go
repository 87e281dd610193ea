package notify

import (
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// An Op is what a call does to a file.
type Op int

// The operations.
const (
	Rename Op = iota + 1
	Link
	Open // for writing, or to create or truncate
	Truncate
	Unlink
	Rmdir
	Mkdir
	Mknod
	Symlink
	Chmod
	Chown
	Utime
	Xattr  // sets or removes an attribute
	Statfs // changes nothing
)

// Changes lists the operations that change a file.
var Changes = []Op{Rename, Link, Open, Truncate, Unlink, Rmdir, Mkdir, Mknod, Symlink, Chmod, Chown, Utime, Xattr}

// A FileCall is a decoded call on a file.
type FileCall struct {
	Op       Op
	Path     Path   // the file that changes; for a rename or a link, the new name
	From     Path   // the old name, for a rename or a link
	Flags    uint64 // the call's own, if it has any
	Mode     uint32 // for Mknod and Chmod
	UID, GID int32  // for Chown; -1 leaves one as it is
	// Address is that of the times for Utime, of the attribute's name for Xattr, and of the answer for Statfs.
	Address uint64
}

// MayStore reports whether the call may lead to bytes being stored at Path, if only by a layer's copying the file.
func (c FileCall) MayStore() bool {
	return c.Op != Unlink && c.Op != Rmdir && (!c.Path.Exists() || c.Path.IsFile() || c.Path.IsDir())
}

// A layout gives a call's arguments, a letter for each:
//
//	d  the descriptor of the folder for the next name
//	p  the name of Path; P if a link there is followed, unless the flags say otherwise
//	D  a descriptor of Path itself
//	o  the name of From
//	f  the flags; H the address of a struct open_how
//	m, u, g, a  Mode, UID, GID and Address
type layout struct {
	op   Op
	args string
}

var fileCalls = map[string]layout{
	"rename": {Rename, "op"}, "renameat": {Rename, "dodp"}, "renameat2": {Rename, "dodpf"},
	"link": {Link, "op"}, "linkat": {Link, "dodpf"},
	"open": {Open, "Pf"}, "openat": {Open, "dPf"}, "openat2": {Open, "dPH"}, "creat": {Open, "P"},
	"truncate": {Truncate, "P"},
	"unlink":   {Unlink, "p"}, "unlinkat": {Unlink, "dpf"}, "rmdir": {Rmdir, "p"},
	"mkdir": {Mkdir, "p"}, "mkdirat": {Mkdir, "dp"}, "mknod": {Mknod, "pm"}, "mknodat": {Mknod, "dpm"},
	"symlink": {Symlink, "-p"}, "symlinkat": {Symlink, "-dp"},
	"chmod": {Chmod, "Pm"}, "fchmod": {Chmod, "Dm"}, "fchmodat": {Chmod, "dPm"}, "fchmodat2": {Chmod, "dPmf"},
	"chown": {Chown, "Pug"}, "lchown": {Chown, "pug"}, "fchown": {Chown, "Dug"}, "fchownat": {Chown, "dPugf"},
	"utime": {Utime, "Pa"}, "utimes": {Utime, "Pa"}, "futimesat": {Utime, "dPa"}, "utimensat": {Utime, "dPaf"},
	"setxattr": {Xattr, "Pa"}, "lsetxattr": {Xattr, "pa"}, "fsetxattr": {Xattr, "Da"}, "setxattrat": {Xattr, "dPfa"},
	"removexattr": {Xattr, "Pa"}, "lremovexattr": {Xattr, "pa"}, "fremovexattr": {Xattr, "Da"}, "removexattrat": {Xattr, "dPfa"},
	"statfs": {Statfs, "Pa"}, "fstatfs": {Statfs, "Da"},
}

// writeFlags are those with which an open can change something.
const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// FileCalls matches the calls that do any of ops. Of opens it matches only those
// that write, and every openat2, whose flags the kernel cannot test.
func FileCalls(ops ...Op) (matches []Match) {
	for name, call := range fileCalls {
		if !slices.Contains(ops, call.op) {
			continue
		}
		match := Match{Name: name}
		if arg := strings.IndexByte(call.args, 'f'); call.op == Open && arg >= 0 {
			match.Arg, match.AnyBits = arg, writeFlags
		}
		matches = append(matches, match)
	}
	return matches
}

// A name is a path argument that is yet to be resolved.
type name struct {
	dir     int32
	address uint64
	follow  bool
	looksUp bool // it names a file and not a folder's entry, so a slash at its end follows a link
	empty   bool // an empty name, or none, means dir itself
}

// File decodes a call that [FileCalls] matched. Op is zero for an open that only reads.
// With an error, Op and Path.Name still say as much as is known.
func (c *Call) File() (call FileCall, err error) {
	call, target, source, err := c.arguments(fileCalls[c.Name])
	if err != nil {
		return call, err
	}
	switch flags := call.Flags; call.Op {
	case Open:
		if c.Name == "creat" {
			call.Flags = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
		} else if flags&writeFlags == 0 || flags&unix.O_PATH != 0 {
			return FileCall{}, nil
		}
		const exclusive = unix.O_CREAT | unix.O_EXCL
		target.looksUp = true
		target.follow = flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive
	case Unlink:
		if flags&unix.AT_REMOVEDIR != 0 {
			call.Op = Rmdir
		}
	case Link:
		source.looksUp = true
		source.follow, source.empty = flags&unix.AT_SYMLINK_FOLLOW != 0, flags&unix.AT_EMPTY_PATH != 0
	case Chmod, Chown, Utime, Xattr:
		target.looksUp = true
		target.follow = target.follow && flags&unix.AT_SYMLINK_NOFOLLOW == 0
		target.empty = target.empty || flags&unix.AT_EMPTY_PATH != 0 || call.Op == Utime && target.address == 0
	}
	if call.Op == Rename || call.Op == Link {
		if call.From, err = c.path(source); err != nil {
			return call, err
		} else if call.Op == Link && !call.From.Exists() {
			return call, unix.ENOENT
		} else if call.Op == Link && call.From.endsInSlash() && !call.From.IsDir() {
			return call, unix.ENOTDIR
		}
	}
	if call.Path, err = c.path(target); err != nil {
		return call, err
	}
	return call, call.badName()
}

func (c *Call) arguments(l layout) (call FileCall, target, source name, err error) {
	call.Op = l.op
	dir := int32(unix.AT_FDCWD)
	for i, kind := range l.args {
		switch arg := c.Args[i]; kind {
		case 'd':
			dir = int32(arg)
		case 'p', 'P':
			target = name{dir: dir, address: arg, follow: kind == 'P'}
		case 'D':
			target = name{dir: int32(arg), empty: true}
		case 'o':
			source = name{dir: dir, address: arg}
		case 'f':
			call.Flags = uint64(uint32(arg))
		case 'H':
			var flags [8]byte
			_, err = c.Read(arg, flags[:])
			call.Flags = binary.NativeEndian.Uint64(flags[:])
		case 'm':
			call.Mode = uint32(arg)
		case 'u':
			call.UID = int32(arg)
		case 'g':
			call.GID = int32(arg)
		case 'a':
			call.Address = arg
		}
	}
	return call, target, source, err
}

func (c *Call) path(n name) (p Path, err error) {
	var text string
	if n.address != 0 || !n.empty {
		if text, err = c.Text(n.address); err != nil {
			return p, err
		}
	}
	if text == "" && !n.empty {
		return p, unix.ENOENT
	}
	p, err = c.Resolve(n.dir, text, n.follow && text != "" || n.looksUp && strings.HasSuffix(text, "/"))
	p.given = text
	return p, err
}

// badName returns the error for a last name that the call does not take: "." or "..", or
// one with a slash after it that is no folder's. The order of the cases is the kernel's.
func (call *FileCall) badName() error {
	from, to, exchanges := call.From, call.Path, call.Flags&unix.RENAME_EXCHANGE != 0
	switch {
	case (call.Op == Rename || call.Op == Rmdir) && (from.endsInDot() || to.endsInDot()):
		return unix.EBUSY
	case !from.endsInSlash() && !to.endsInSlash():
	case call.Op == Rename && !from.Exists():
		return unix.ENOENT
	case call.Op == Rename && call.Flags&unix.RENAME_NOREPLACE != 0 && to.Exists():
		return unix.EEXIST
	case call.Op == Rename && exchanges && !to.Exists():
		return unix.ENOENT
	case call.Op == Rename && (!from.IsDir() && (from.endsInSlash() || !exchanges) || exchanges && to.endsInSlash() && !to.IsDir()):
		return unix.ENOTDIR
	case call.Op == Rename || !to.endsInSlash():
	case call.Op == Open && call.Flags&unix.O_CREAT != 0:
		return unix.EISDIR
	case to.Exists() && slices.Contains([]Op{Mkdir, Mknod, Symlink, Link}, call.Op):
		return unix.EEXIST
	case to.Exists() && !to.IsDir():
		return unix.ENOTDIR
	case !to.Exists() && call.Op != Mkdir:
		return unix.ENOENT
	}
	return nil
}

func (p Path) endsInSlash() bool { return strings.HasSuffix(p.given, "/") }

func (p Path) endsInDot() bool {
	last := path.Base(p.given)
	return p.given != "" && (last == "." || last == "..")
}
