package main_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func init() { tools["list-tree"], tools["file-calls"] = listTree, fileCalls }

// unsteady matches the files whose bytes differ between any two runs.
var unsteady = regexp.MustCompile(`(^|/)\.git/index$`)

// listTree prints a line for everything in the given folders: the name, the
// content, and all else that a script could ask of it, with tabs between them.
func listTree(roots []string) (err error) {
	firstName := map[[2]uint64]string{}
	for _, root := range roots {
		err = errors.Join(err, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			var st unix.Stat_t
			if err != nil || unix.Lstat(name, &st) != nil {
				fmt.Printf("%s/\tunreadable\t\n", name)
				return nil
			}
			facts := fmt.Sprintf("%o %d:%d %s", st.Mode, st.Uid, st.Gid, attributesOf(name))
			const longAgo = 1_700_000_000 // a time before this was set by a job, and is the same in each run
			if !entry.IsDir() {
				id := [2]uint64{st.Dev, st.Ino}
				if firstName[id] == "" {
					firstName[id] = name
				}
				facts += fmt.Sprintf(" links=%d first=%s", st.Nlink, firstName[id])
			}
			if st.Mtim.Sec < longAgo {
				facts += fmt.Sprint(" mtime=", st.Mtim.Sec)
			}
			fmt.Printf("%s\t%s\t%s\n", name, contentOf(name, entry.Type()), facts)
			return nil
		}))
		clear(firstName) // a layer has a device number of its own
	}
	return err
}

func contentOf(name string, kind fs.FileMode) string {
	switch {
	case kind == fs.ModeSymlink:
		target, _ := os.Readlink(name)
		return "-> " + target
	case !kind.IsRegular() || unsteady.MatchString(name):
		return kind.String()
	}
	data, _ := os.ReadFile(name)
	return fmt.Sprintf("%d bytes %.6x", len(data), sha256.Sum256(data))
}

func attributesOf(name string) (found []string) {
	buffer := make([]byte, 4096)
	n, _ := unix.Llistxattr(name, buffer)
	for _, key := range slices.Sorted(strings.SplitSeq(string(buffer[:max(n, 0)]), "\x00")) {
		if n, err := unix.Lgetxattr(name, key, buffer); err == nil && key != "security.selinux" {
			found = append(found, fmt.Sprintf("%s=%x", key, buffer[:n]))
		}
	}
	return found
}

// contentsIn reads a listing back, as the content of each name in the site.
func contentsIn(listing string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(listing) {
		if fields := strings.Split(line, "\t"); !strings.HasPrefix(line, "../") {
			found[fields[0]] = fields[1]
		}
	}
	return found
}

// fileCalls makes a seeded sequence of calls on the site, $TMPDIR and $SHARE, and
// prints how each ended. Many fail, as they are meant to.
func fileCalls(args []string) error {
	seed, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(seed, 0))
	roots := []string{".", ".", ".", "$TMPDIR", "$SHARE"}
	fresh := []string{"x", "y", "z", "a", "sub", "x/"}
	// pick walks down from a root, and ends at something that exists or, one time in absent, at a name that may not.
	pick := func(absent int) string {
		name := roots[random.IntN(len(roots))]
		for depth := 0; ; depth++ {
			entries, err := os.ReadDir(os.ExpandEnv(name))
			switch {
			case err != nil && depth > 0 && random.IntN(12) > 0, depth > 0 && random.IntN(4) == 0:
				return name
			case len(entries) == 0 || random.IntN(absent) == 0 || depth > 6:
				return name + "/" + fresh[random.IntN(len(fresh))]
			}
			name += "/" + entries[random.IntN(len(entries))].Name()
		}
	}
	for step := range 150 {
		call := randomCalls[random.IntN(len(randomCalls))]
		a, b := pick(call.absent), pick(3)
		result, err := call.do(os.ExpandEnv(a), os.ExpandEnv(b), step)
		var errno unix.Errno
		errors.As(err, &errno)
		fmt.Println(step, call.name, a, b, unix.ErrnoName(errno), result)
	}
	return nil
}

type randomCall struct {
	name   string
	absent int
	do     func(a, b string, step int) (string, error)
}

func silentCall(name string, absent int, do func(a, b string, step int) error) randomCall {
	return randomCall{name, absent, func(a, b string, step int) (string, error) { return "", do(a, b, step) }}
}

func renameCall(name string, flags uint) randomCall {
	return silentCall(name, 20, func(a, b string, _ int) error { return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, flags) })
}

func writeCall(name string, absent, flags int) randomCall {
	return silentCall(name, absent, func(a, _ string, step int) error {
		f, err := os.OpenFile(a, os.O_WRONLY|flags, 0o644)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(f, step)
		return errors.Join(err, f.Close())
	})
}

var randomCalls = []randomCall{
	writeCall("create", 2, os.O_CREATE|os.O_EXCL), writeCall("overwrite", 3, os.O_CREATE|os.O_TRUNC), writeCall("append", 20, os.O_APPEND),
	renameCall("rename", 0), renameCall("rename", 0), renameCall("rename", 0),
	renameCall("rename-noreplace", unix.RENAME_NOREPLACE), renameCall("exchange", unix.RENAME_EXCHANGE),
	silentCall("link", 20, func(a, b string, _ int) error { return unix.Link(a, b) }),
	silentCall("link-following", 20, func(a, b string, _ int) error {
		return unix.Linkat(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.AT_SYMLINK_FOLLOW)
	}),
	silentCall("symlink", 2, func(a, b string, _ int) error { return unix.Symlink(filepath.Base(b)[:1], a) }),
	silentCall("mkdir", 2, func(a, _ string, _ int) error { return unix.Mkdir(a, 0o755) }),
	silentCall("unlink", 20, func(a, _ string, _ int) error { return unix.Unlink(a) }),
	silentCall("rmdir", 20, func(a, _ string, _ int) error { return unix.Rmdir(a) }),
	silentCall("truncate", 20, func(a, _ string, step int) error { return unix.Truncate(a, int64(step%9)) }),
	silentCall("chmod", 20, func(a, _ string, step int) error { return unix.Chmod(a, []uint32{0o755, 0o700, 0o555, 0o750}[step%4]) }),
	silentCall("utime", 20, func(a, _ string, step int) error { return unix.Utime(a, &unix.Utimbuf{Modtime: int64(step)}) }),
	silentCall("setxattr", 20, func(a, _ string, step int) error { return unix.Setxattr(a, "user.step", []byte{byte(step)}, 0) }),
	{"read", 20, func(a, _ string, _ int) (string, error) {
		var st unix.Stat_t
		if err := unix.Lstat(a, &st); err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
			return fmt.Sprintf("%o", st.Mode), err
		}
		return fmt.Sprintf("%o %d %s", st.Mode, st.Nlink, contentOf(a, 0)), nil
	}},
}
