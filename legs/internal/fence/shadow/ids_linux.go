package shadow

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// An idMap says which users and groups a namespace knows. Each keeps its number.
type idMap struct {
	users, groups []syscall.SysProcIDMap
	setgroups     bool
}

// mappableIDs returns every id that this process knows, or only its own.
func mappableIDs(all bool) (idMap, error) {
	if !all {
		own := func(id int) []syscall.SysProcIDMap {
			return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
		}
		return idMap{users: own(os.Geteuid()), groups: own(os.Getegid())}, nil
	}
	users, usersErr := sameIDs("/proc/self/uid_map")
	groups, groupsErr := sameIDs("/proc/self/gid_map")
	setgroups, _ := os.ReadFile("/proc/self/setgroups")
	return idMap{users, groups, strings.TrimSpace(string(setgroups)) == "allow"}, errors.Join(usersErr, groupsErr)
}

// sameIDs maps each id that this process knows to itself.
func sameIDs(file string) ([]syscall.SysProcIDMap, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%s is empty", file)
	}
	return ids, nil
}

// write gives the map to a process's namespace, which has none yet.
func (m idMap) write(pid int) error {
	setgroups := "deny"
	if m.setgroups {
		setgroups = "allow"
	}
	for _, file := range [][2]string{{"uid_map", idLines(m.users)}, {"setgroups", setgroups}, {"gid_map", idLines(m.groups)}} {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file[0]), []byte(file[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

func idLines(ranges []syscall.SysProcIDMap) (text string) {
	for _, r := range ranges {
		text += fmt.Sprintln(r.ContainerID, r.HostID, r.Size)
	}
	return text
}
