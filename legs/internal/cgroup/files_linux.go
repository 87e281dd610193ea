package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// patience bounds the wait for dying processes to leave a cgroup.
const patience = 2 * time.Second

// words returns those of a control file, or none if it cannot be read.
func words(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Fields(string(text))
}

// number reads a control file that holds one. It is 0 for "max", and for a missing file.
func number(path string) int64 {
	n, _ := strconv.ParseInt(strings.Join(words(path), ""), 10, 64)
	return n
}

// total adds up some of the figures in a file of "key 12" lines.
func total(path string, keys ...string) (sum int64) {
	for pair := range slices.Chunk(words(path), 2) {
		if slices.Contains(keys, pair[0]) {
			n, _ := strconv.ParseInt(pair[len(pair)-1], 10, 64)
			sum += n
		}
	}
	return sum
}

// write sets a control file, and never creates one.
func write(path, value string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

// writeIfThere is write for a file that not every kernel has.
func writeIfThere(path, value string) error {
	if err := write(path, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// remove deletes a cgroup and those below it. The kernel refuses while one holds a process.
func remove(dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			_ = remove(dir + "/" + entry.Name()) // if it stays, so does dir
		}
	}
	if err := os.Remove(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// whileBusy tries again for as long as processes are in the way, and no longer than wait.
func whileBusy(wait time.Duration, try func() error) error {
	for giveUp := time.Now().Add(wait); ; time.Sleep(time.Millisecond) {
		if err := try(); !errors.Is(err, unix.EBUSY) || !time.Now().Before(giveUp) {
			return err
		}
	}
}
