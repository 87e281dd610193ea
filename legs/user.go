package legs

import (
	"os"
	"syscall"
)

// A User is who a leg runs as. It takes root to be anyone but the caller, and
// the user must be one of [Config.Users].
type User struct {
	Name, Home string
	UID, GID   int
	Groups     []int
}

// env is what cron tells a job of its user. u may be nil.
func (u *User) env() []string {
	if u == nil {
		return nil
	}
	return []string{"HOME=" + u.Home, "USER=" + u.Name, "LOGNAME=" + u.Name, "SHELL=/bin/sh"}
}

// credential is nil if a leg keeps the caller's ids.
func (u *User) credential() *syscall.Credential {
	if u == nil || u.UID == os.Geteuid() {
		return nil
	}
	c := &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID)}
	for _, group := range u.Groups {
		c.Groups = append(c.Groups, uint32(group))
	}
	return c
}
