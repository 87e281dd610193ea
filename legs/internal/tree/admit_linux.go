package tree

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// Admit lets these users pass through a folder, and no others but its owner.
// It takes an access control list: the folder must not become theirs to change.
func Admit(dir string, uids []int) error {
	const version, nobody = 2, ^uint32(0) // the layout is that of linux/posix_acl_xattr.h
	const owner, user, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
	acl := binary.LittleEndian.AppendUint32(nil, version)
	add := func(tag, rights uint16, id uint32) {
		acl = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(acl, tag), rights), id)
	}
	add(owner, unix.R_OK|unix.W_OK|unix.X_OK, nobody)
	for _, uid := range slices.Compact(slices.Sorted(slices.Values(uids))) {
		add(user, unix.X_OK, uint32(uid))
	}
	add(group, 0, nobody)
	add(mask, unix.X_OK, nobody)
	add(others, 0, nobody)
	return unix.Lsetxattr(dir, "system.posix_acl_access", acl, 0)
}
