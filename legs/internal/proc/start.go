// Package proc starts, follows and ends processes. [Start] is the only place in
// legate that creates one; [Run] sees one through to its end.
//
// It applies no policy. Package legs, the only way in, checks the rules first.
package proc

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// Start runs the program at path with exactly the given descriptors, in a
// process group of its own, so that signals to its group stay with it.
func Start(path string, argv, env []string, dir string, files []uintptr, attr *syscall.SysProcAttr) (pid int, err error) {
	attr.Setpgid = !attr.Setsid
	for delay := time.Millisecond; ; delay *= 2 {
		pid, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{Dir: dir, Env: env, Files: files, Sys: attr})
		// A file that was just written stays busy while another thread's
		// child, between fork and exec, still holds the descriptor.
		if !errors.Is(err, syscall.ETXTBSY) || delay > time.Second/2 {
			return pid, err
		}
		time.Sleep(delay)
	}
}

// explain turns exec's bare error number into its likely cause.
func explain(err error, path, dir string) error {
	if info, dirErr := os.Stat(dir); dirErr != nil {
		return fmt.Errorf("cannot enter the folder %s: %w", dir, errors.Unwrap(dirErr))
	} else if !info.IsDir() {
		return fmt.Errorf("cannot enter %s: it is not a folder", dir)
	}
	info, statErr := os.Stat(path)
	switch {
	case errors.Is(err, syscall.EACCES) && statErr == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0:
		return fmt.Errorf("%s: may not be executed, perhaps on a noexec mount: put its interpreter before it, or set TMPDIR elsewhere", path)
	case errors.Is(err, syscall.ENOENT) && statErr == nil:
		return fmt.Errorf("%s: the interpreter on its first line does not exist", path)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s: not a program: give it a #! line, or put its interpreter before it", path)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%s: not executable: chmod +x it, or put its interpreter before it", path)
	}
	return fmt.Errorf("%s: %w", path, err)
}
