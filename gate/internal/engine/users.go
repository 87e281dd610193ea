package engine

import (
	"errors"
	"os"

	"github.com/legate-ci/legate/gate/internal/account"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/workspace"
)

// findUsers looks up each user that a command of this run is to run as.
func (r *run) findUsers() (err error) {
	m, commands := r.Manifest, companions(r.Manifest)
	for _, i := range r.Selected.Legs {
		commands = append(commands, &m.Legs[i])
	}
	r.users = workspace.Users{}
	for _, command := range commands {
		name := command.User
		if _, known := r.users[name]; known || name == "" {
			continue
		}
		u, failed := account.LookUp(name)
		r.users[name] = u
		if failed != nil {
			err = errors.Join(err, problem.New("check the name; a user who is not in /etc/passwd can be given by number",
				"%s:%d: %q cannot run as %s: %v", m.Path, command.Line, command.Name, name, failed))
		} else if caller := os.Geteuid(); caller != 0 && caller != u.UID {
			err = errors.Join(err, problem.New("run legate as root or as that user, or take `user` out of the manifest",
				"%s:%d: %q is to run as the user %s, which takes root", m.Path, command.Line, command.Name, name))
		}
	}
	return err
}
