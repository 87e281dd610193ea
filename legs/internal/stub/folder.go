package stub

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A Folder holds one sandbox's stubs and the record of their calls. Any user who
// can reach it can call them, and none but its owner can read the record.
//
//	bin/NAME         a stub of every leg
//	only/NAME/NAME   a stub of some legs
//	NAME.rules       its answers in this leg
//	NAME.calls, NAME.unmatched, alarm, input
type Folder struct {
	Root   string       // the folder that legs really write, and cannot replace
	Dir    string       // below Root
	Common []Rule       // of every leg
	View   func() fs.FS // the files as legs see them, for their /proc

	root    root
	program string            // this one, by a path that legs can run
	written map[string]string // by stub, what its file of rules holds
	alarm   int
	inbox   *inbox // nil until the first stub is written
}

// Names lists the stubs that rules are for, in order.
func Names(rules []Rule) (names []string) {
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func has(rules []Rule, name string) bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Name == name })
}

// Path is where a stub's script lies.
func (f *Folder) Path(name string) string {
	if has(f.Common, name) {
		return f.Dir + "/bin/" + name
	}
	return f.Dir + "/only/" + name + "/" + name
}

// Own lists the stubs among a leg's rules that other legs lack.
func (f *Folder) Own(own []Rule) []string {
	return slices.DeleteFunc(Names(own), func(name string) bool { return has(f.Common, name) })
}

// SearchPath is what goes before PATH in a leg that has these rules of its own.
func (f *Folder) SearchPath(own []Rule) (path string) {
	for _, name := range f.Own(own) {
		path += filepath.Dir(f.Path(name)) + ":"
	}
	if len(f.Common) > 0 {
		path += f.Dir + "/bin:"
	}
	return path
}

// Write makes the stubs answer for a leg, whose own rules for a name replace the
// common ones. Those named in inputs will read whatever input they are given.
func (f *Folder) Write(own []Rule, inputs map[string]io.Writer) error {
	for _, name := range Names(slices.Concat(f.Common, own)) {
		rules := f.Common
		if has(own, name) {
			rules = own
		}
		text := rulesText(name, rules, inputs[name] != nil)
		old, exists := f.written[name]
		if !exists {
			if err := f.add(name); err != nil {
				return err
			}
		}
		if text != old {
			if err := f.root.write(f.Dir+"/"+name+".rules", text, 0o644); err != nil {
				return err
			}
			f.written[name] = text
		}
	}
	return nil
}

func (f *Folder) add(name string) error {
	if name != filepath.Base(name) || name == "sh" || name == "." || name == ".." || strings.Contains(name, ":") && !has(f.Common, name) {
		return fmt.Errorf("%q cannot be a stub: name a command other than sh, with no folder", name)
	}
	if f.inbox == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	path, record := f.Path(name), f.Dir+"/"+name
	if err := errors.Join(f.root.write(path, f.script(name), 0o555), f.root.write(record+".calls", "", 0o622), f.root.write(record+".unmatched", "", 0o622)); err != nil {
		return err
	}
	return f.check(name)
}

func (f *Folder) open() (err error) {
	if strings.Contains(f.Dir, ":") {
		return fmt.Errorf("stubs cannot go on PATH from %s: set TMPDIR to a folder with no colon in its name", f.Dir)
	}
	if f.root.Root, err = os.OpenRoot(f.Root); err != nil {
		return fmt.Errorf("cannot make the stubs: %w", err)
	}
	if err := f.root.makeFolder(f.Dir); err != nil {
		return fmt.Errorf("cannot make the stubs: %w", err)
	}
	alarm := f.Dir + "/alarm"
	if err := errors.Join(unix.Mkfifo(alarm, 0), f.root.chmod(alarm, 0o666), f.findProgram()); err != nil {
		return fmt.Errorf("cannot make the stubs: %w", err)
	}
	if f.alarm, err = unix.Open(alarm, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("cannot make the stubs: %w", err)
	}
	if f.inbox, err = listen(f.root, f.Dir, f.View); err != nil {
		return errors.Join(fmt.Errorf("cannot listen for the stubs' input: %w", err), unix.Close(f.alarm))
	}
	f.written = map[string]string{}
	return nil
}

// findProgram finds this program, and brings it within reach of the other users that root's legs may become.
func (f *Folder) findProgram() (err error) {
	if f.program, err = os.Executable(); err != nil || os.Geteuid() != 0 {
		return err
	}
	closed := func(step files.Step) bool { return step.Mode&0o001 == 0 }
	if !slices.ContainsFunc(files.Follow(f.program).Visited, closed) {
		return nil
	}
	// A link would share its mode, and move the ctime of a file that may be watched.
	copied := f.Dir + "/program"
	if new(files.Copier).Copy(f.program, copied) == nil && os.Chmod(copied, 0o555) == nil {
		f.program = copied
		return nil
	}
	return os.RemoveAll(copied) // for want of room; another user's call with input then sounds the alarm
}

// check fails for a stub that a shell would pass over, to go on down PATH.
func (f *Folder) check(name string) error { return broken(name, unix.Access(f.Path(name), unix.X_OK)) }

func broken(name string, err error) error {
	if err != nil {
		return fmt.Errorf("the stub %s does not work (did a leg damage it, or is TMPDIR mounted noexec?): %w", name, err)
	}
	return nil
}

// A Record is what the stubs were asked in one leg.
type Record struct {
	Calls     map[string][]byte // a line each
	Unmatched []string          // the stubs that had no rule for a call
	Cut       []string          // those whose input was closed before it ended
}

// Collect returns the calls since it was last asked. A stub or a record that is
// gone is an error: the real command may have run, or a call gone unseen.
func (f *Folder) Collect() (record Record, err error) {
	if f.inbox == nil {
		return record, nil
	}
	record.Cut, err = f.inbox.leg.Swap(nil).end()
	for _, name := range slices.Sorted(maps.Keys(f.written)) {
		calls, callsErr := f.root.take(f.Dir + "/" + name + ".calls")
		unmatched, unmatchedErr := f.root.take(f.Dir + "/" + name + ".unmatched")
		if errors.Is(callsErr, errTooManyCalls) {
			err = errors.Join(err, fmt.Errorf("the stub %s: %w", name, callsErr))
		} else if err == nil {
			err = errors.Join(broken(name, errors.Join(callsErr, unmatchedErr)), f.check(name))
		}
		if len(calls) > 0 {
			if record.Calls == nil {
				record.Calls = map[string][]byte{}
			}
			record.Calls[name] = calls
		}
		if len(unmatched) > 0 {
			record.Unmatched = append(record.Unmatched, name)
		}
	}
	if alarms, _ := unix.Read(f.alarm, make([]byte, 64<<10)); alarms > 0 {
		err = errors.New("a stub could not record a call or its input, so the record is not whole: is TMPDIR full?")
	}
	return record, err
}

// Close lets go of the folder, and does not remove it.
func (f *Folder) Close() {
	if f.inbox != nil {
		f.inbox.close()
		_, f.inbox = unix.Close(f.alarm), nil
	}
	if f.root.Root != nil {
		_ = f.root.Close() // it was only looked into
	}
}
