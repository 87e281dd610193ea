// Package account finds the users that a manifest names.
package account

import (
	"errors"
	"os/user"
	"strconv"

	"github.com/legate-ci/legate/legs"
)

// LookUp finds a user by name or by number. A number that names no user is taken
// for one whose only group has the same number.
func LookUp(name string) (*legs.User, error) {
	find := user.Lookup
	id, notNumber := strconv.ParseUint(name, 10, 32)
	if notNumber == nil {
		find = user.LookupId
	}
	u, err := find(name)
	if errors.As(err, new(user.UnknownUserIdError)) {
		return &legs.User{Name: name, Home: "/", UID: int(id), GID: int(id), Groups: []int{int(id)}}, nil
	} else if err != nil {
		return nil, err
	}
	groups, err := u.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []int
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return &legs.User{Name: u.Username, Home: u.HomeDir, UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}
