package main_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ownCgroups finds this process's cgroups for memory and for pids, which under version 2 are one.
func ownCgroups() (dirs []string) {
	text, _ := os.ReadFile("/proc/self/cgroup")
	for _, pattern := range []string{`(?m)^\d+:(memory|pids):(.*)$`, `(?m)^0:():(.*)$`} {
		for _, row := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			dirs = append(dirs, filepath.Join("/sys/fs/cgroup", row[1], row[2]))
		}
		if dirs != nil {
			break
		}
	}
	slices.Sort(dirs)
	return dirs
}

// probeCgroup says why the tests cannot make cgroups beneath their own, of the version that name ends in, if any.
func probeCgroup(name string) error {
	dirs := ownCgroups()
	if _, err := os.Stat("/run/systemd/system"); err == nil || regexp.MustCompile(`\.(slice|scope|service)`).MatchString(fmt.Sprint(dirs)) {
		return errors.New("systemd manages them")
	}
	if len(dirs) == 0 || name == "cgroup1" && len(dirs) == 1 || name == "cgroup2" && len(dirs) == 2 {
		return errors.New("this machine has none of that version")
	}
	handed, _ := os.ReadFile(dirs[0] + "/cgroup.subtree_control")
	if len(dirs) == 1 && !regexp.MustCompile(`memory.* pids`).Match(handed) {
		return errors.New("no controllers are delegated")
	}
	return errors.Join(unix.Access(dirs[0], unix.W_OK), unix.Access(dirs[len(dirs)-1], unix.W_OK))
}

// inCgroup runs a program alone in a new cgroup beneath this one, and exits as it does. Once
// all in that cgroup have ended, it says whether the cgroup is as it was, and removes it.
func inCgroup(args []string) error {
	flags := flag.NewFlagSet("in-cgroup", flag.ExitOnError)
	user, memory := flags.Int("user", 0, "own it, and run, as this user"), flags.String("memory", "", "its limit")
	suffix, mark := flags.String("suffix", "", "of its name"), flags.Bool("mark", false, "as delegated by systemd")
	_ = flags.Parse(args) // it exits
	var dirs []string
	var errs []error
	for _, own := range ownCgroups() {
		dir := fmt.Sprint(own, "/test-", os.Getpid(), *suffix)
		dirs, errs = append(dirs, dir), append(errs, os.Mkdir(dir, 0o755))
		for _, name := range []string{"", "tasks", "cgroup.procs", "cgroup.subtree_control"} {
			_ = os.Chown(filepath.Join(dir, name), *user, *user) // each version has only some
		}
		for _, name := range []string{"/memory.max", "/memory.limit_in_bytes"} {
			if *memory != "" && unix.Access(dir+name, unix.F_OK) == nil {
				errs = append(errs, os.WriteFile(dir+name, []byte(*memory), 0))
			}
		}
		if *mark {
			errs = append(errs, unix.Setxattr(dir, "user.delegate", []byte("1"), 0))
		}
	}
	cmd := exec.Command("sh", append([]string{"-c", `read -r _ && exec "$@"`, "sh"}, flags.Args()...)...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), "CGROUP="+dirs[0])
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(*user), Gid: uint32(*user)}}
	proceed, err := cmd.StdinPipe()
	if errs = append(errs, err, cmd.Start()); cmd.Process != nil {
		for _, dir := range dirs {
			errs = append(errs, os.WriteFile(dir+"/cgroup.procs", []byte(strconv.Itoa(cmd.Process.Pid)), 0))
		}
		if errors.Join(errs...) == nil {
			fmt.Fprintln(proceed)
		}
		proceed.Close()
		_ = cmd.Wait() // its code is passed on
	}
	var left []string
	for _, dir := range dirs {
		tree := awaitEmpty(dir)
		handed, _ := os.ReadFile(dir + "/cgroup.subtree_control")
		left = slices.Concat(left, tree[1:], strings.Fields(string(handed)))
		for _, dir := range slices.Backward(tree) {
			err := os.Remove(dir)
			for giveUp := time.Now().Add(patience); errors.Is(err, unix.EBUSY) && time.Now().Before(giveUp); err = os.Remove(dir) {
				time.Sleep(time.Millisecond) // a process that is dying is no longer listed
			}
			errs = append(errs, err)
		}
	}
	if fmt.Println("left in the cgroup:", left); errors.Join(errs...) == nil {
		os.Exit(cmd.ProcessState.ExitCode())
	}
	return errors.Join(errs...)
}

// awaitEmpty lists a cgroup and those below it, once none holds a process.
func awaitEmpty(top string) (tree []string) {
	// Twice in a row, since one walk can miss a process that moves.
	for giveUp, empty := time.Now().Add(patience), 0; empty < 2 && time.Now().Before(giveUp); time.Sleep(2 * time.Millisecond) {
		tree, empty = []string{top}, empty+1
		for i := 0; i < len(tree); i++ {
			if pids, _ := os.ReadFile(tree[i] + "/cgroup.procs"); len(pids) > 0 {
				empty = 0
			}
			entries, _ := os.ReadDir(tree[i])
			for _, entry := range entries {
				if entry.IsDir() {
					tree = append(tree, tree[i]+"/"+entry.Name())
				}
			}
		}
	}
	return tree
}

// hog takes args[1] MiB of memory, of shared memory that it does not map, or of page tables; or threads.
// It prints how far it gets.
func hog(args []string) error {
	count, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	var take func() error
	switch args[0] {
	case "memory":
		take = takeMemory
	case "fill":
		return fill(count, args[2])
	case "unmapped":
		take = func() error {
			fd, err := unix.MemfdCreate("hog", 0)
			if err == nil {
				err = unix.Fallocate(fd, 0, 0, 1<<20)
			}
			if err == nil { // a page of a mapping keeps all of it, where no reading looks
				_, err = unix.Mmap(fd, 0, 1, unix.PROT_NONE, unix.MAP_SHARED)
			}
			return errors.Join(err, unix.Close(fd))
		}
	case "tables":
		take = takeTables
	case "threads":
		take = func() error {
			locked := make(chan error)
			go func() {
				runtime.LockOSThread()
				close(locked)
				time.Sleep(time.Hour)
			}()
			return <-locked
		}
	}
	for got := 1; got <= count && err == nil; got++ {
		if err = take(); got%10 == 0 {
			fmt.Println("got", got)
		}
	}
	return err
}

func takeMemory() error {
	_, err := unix.Mmap(-1, 0, 1<<20, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	return err
}

// takeTables reads one page in each stretch that a table maps. All are the kernel's page of zeros.
func takeTables() error {
	time.Sleep(30 * time.Millisecond) // a job that starts processes or makes files takes them little by little
	page := os.Getpagesize()
	stretch := page / 8 * page
	region, err := unix.Mmap(-1, 0, (1<<20)/page*stretch, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
	_ = unix.Madvise(region, unix.MADV_NOHUGEPAGE) // a kernel may have no huge pages
	for at := 0; at < len(region) && err == nil; at += stretch {
		if region[at] != 0 {
			err = errors.New("new memory is not empty")
		}
	}
	return err
}

// fill takes memory until a cgroup's memory.stat shows that many MiB in use, and keeps it.
func fill(mebibytes int, stat string) error {
	for figure := regexp.MustCompile(`(?m)^(?:anon|total_rss) (\d+)`); ; time.Sleep(time.Millisecond) {
		text, err := os.ReadFile(stat)
		if err != nil {
			return err
		}
		if used, _ := strconv.Atoi(string(figure.FindSubmatch(text)[1])); used>>20 < mebibytes {
			if err := takeMemory(); err != nil {
				return err
			}
		}
	}
}
