package shadow

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A mount is one line of the mount table.
type mount struct {
	at, fstype, source string
	readOnly, noExec   bool
}

// overlayable is false for the kernel's own interfaces, for images that can
// hold neither a write nor a socket, and for what mounts itself when touched.
func (m mount) overlayable() bool {
	switch m.fstype {
	case "proc", "sysfs", "cgroup", "cgroup2", "devpts", "devtmpfs", "mqueue", "hugetlbfs", "debugfs", "tracefs",
		"securityfs", "configfs", "bpf", "pstore", "binfmt_misc", "fusectl", "nsfs", "rpc_pipefs", "efivarfs",
		"squashfs", "iso9660", "erofs", "autofs":
		return false
	}
	return true
}

// special reports whether a path lies in a folder that the view builds anew.
func special(p string) bool {
	return !files.Within(p, "/dev/shm") && (files.Within(p, "/dev") || files.Within(p, "/proc") || files.Within(p, "/sys"))
}

// A mountTable holds the mounts that can be reached, parents first.
type mountTable []mount

func readMounts() (mountTable, error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	return parseMounts(string(text)), err
}

func parseMounts(text string) mountTable {
	type line struct {
		mount
		id string
	}
	var all []line
	parents, children := map[string]string{}, map[string][]line{}
	for row := range strings.Lines(text) {
		head, tail, _ := strings.Cut(row, " - ")
		fields := strings.Fields(head)
		if len(fields) < 6 {
			continue
		}
		fstype, tail, _ := strings.Cut(tail, " ")
		source, _, _ := strings.Cut(tail, " ")
		options := strings.Split(fields[5], ",")
		l := line{mount{unescape(fields[4]), fstype, unescape(source), slices.Contains(options, "ro"), slices.Contains(options, "noexec")}, fields[0]}
		all, parents[l.id] = append(all, l), fields[1]
	}
	for _, l := range all {
		parent := parents[l.id]
		if _, listed := parents[parent]; !listed || parent == l.id {
			parent = ""
		}
		children[parent] = append(children[parent], l)
	}

	var table mountTable
	var visit func(siblings []line)
	visit = func(siblings []line) {
		points := map[string]bool{}
		for _, l := range siblings {
			points[l.at] = true
		}
		for _, l := range siblings {
			if hasAncestor(points, l.at) {
				continue // a later mount covers the folder that it is in
			}
			if !slices.ContainsFunc(children[l.id], func(c line) bool { return c.at == l.at }) {
				table = append(table, l.mount)
			}
			visit(children[l.id])
		}
	}
	visit(children[""])
	return table
}

// unescape undoes the table's octal escapes, such as \040 for a space.
func unescape(s string) string {
	var out []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+4 <= len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+4], 8, 8); err == nil {
				c, i = byte(n), i+3
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// holding returns the mount that p lies on.
func (t mountTable) holding(p string) (found mount) {
	for _, m := range t {
		if files.Within(p, m.at) && len(m.at) >= len(found.at) {
			found = m
		}
	}
	return found
}

// below returns the outermost mount points strictly below dir.
func (t mountTable) below(dir string) []string {
	var points []string
	seen := map[string]bool{}
	for _, m := range t {
		if m.at != dir && files.Within(m.at, dir) && !seen[m.at] && !hasAncestor(seen, m.at) {
			points, seen[m.at] = append(points, m.at), true
		}
	}
	return points
}

func hasAncestor(set map[string]bool, p string) bool {
	for len(p) > 1 {
		if p = path.Dir(p); set[p] {
			return true
		}
	}
	return false
}

// detach makes an unattached, private copy of the mount at source, with the
// given attributes added. With AT_RECURSIVE it takes the mounts below along.
func detach(source string, recursive uint, attributes uint64) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_NO_AUTOMOUNT|recursive)
	if err != nil {
		return -1, err
	}
	attr := unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|recursive, &attr); err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// attach mounts a detached copy on target, and closes it. If target is a
// symbolic link, the link itself is covered.
func attach(fd int, target string) error {
	defer unix.Close(fd)
	return unix.MoveMount(fd, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// The attributes of what is bound read-only. Writing a device is not a write to
// the file system, so devices are shut off too.
const sealed = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV

func bind(source, target string, attributes uint64) error {
	fd, err := detach(source, unix.AT_RECURSIVE, attributes)
	if err == nil {
		err = attach(fd, target)
	}
	return step("bind "+source, err)
}

func seal(target string) error {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return step("seal "+target, unix.MountSetattr(unix.AT_FDCWD, target, 0, &attr))
}

func mountMemory(target, mode string) error {
	return step("mount a tmpfs", unix.Mount("legate", target, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode="+mode))
}
