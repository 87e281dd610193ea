// These tests drive the real binary. Most are testscript files: every
// testdata/script/FOLDER/NAME.txtar runs as TestScripts/FOLDER/NAME.
//
// A script starts in $WORK, which holds its files. $HOME, $TMPDIR and
// $XDG_STATE_HOME are empty folders beside it, and legate and python3 are on
// $PATH. Comment lines of these forms say how it is run:
//
//	# fences: all             once under each, or under those listed. Sets $FENCE;
//	                          one of [shadow], [seccomp], [landlock] and [none] holds,
//	                          and [seen] under the two that see writes.
//	# users: both             as root and as an ordinary user; or root, or ordinary.
//	                          [root] holds for root, with or without this line.
//	# each HOW: open rename   once for each word. Sets $HOW; [HOW=open] holds.
//	# needs: git make shadow  programs and fences. Without one it is skipped.
//	# with: site.files        a txtar file beside the script, unpacked under its own files.
//
// Beside testscript's own commands (and [linux], [exec:git]), a script has:
//
//	exits CODE PROGRAM ARG...    like exec, but with exactly this exit code
//	fixture NAME [DIR]           copy fixtures/NAME into DIR, or to here
//	replace FILE OLD NEW         edit a file, which must hold OLD; \n is a newline
//	stamp PATH...                record bytes, mode, owner and times, of a whole tree if it is one
//	[!] same PATH...             all is as stamped, even ctime; or it is still absent
//	restored PATH...             all is as stamped, but a ctime has moved
//	[!] report KEY               legate-report/report.yaml has KEY, such as legs.0.exit
//	[!] report KEY VALUE         and this is its value. legs.*.status is a list, written
//	                             '[passed, failed]'; 'legs.#' is a length
//	[!] report KEY ~ REGEXP      or its value matches
//	report KEY -> NAME           set $NAME to its value. All four take -f FILE first.
//	[!] clean                    nothing is left in $TMPDIR, and no process of this script lives
//	start NAME PROGRAM ARG...    run in the background
//	await FILE                   wait until FILE exists
//	await NAME REGEXP            wait until NAME's standard error matches
//	await                        wait until no process of this script lives
//	signal NAME INT|TERM|KILL    send it a signal
//	finish NAME CODE             wait for it to exit so (-1 if killed); stdout and stderr are its own
//	listen NAME [PATH]           serve "pong" on loopback, or on a unix socket; $NAME is the port or path
//
// And these programs, which legs can run too:
//
//	pause DIR                    create DIR/paused, then wait for DIR/resume; list DIR under writable
//	io-error CALL N DIR PROGRAM ARG...
//	                             run with the Nth stat, readlink, list, unlink or chown below DIR failing
//	killed-at CALL N DIR PROGRAM ARG...
//	                             or kill it there, and exit 255 once all that it started has ended
//	deny WHAT PROGRAM ARG...     run with the system calls for userns, mount, listener or landlock failing,
//	                             as a container has it; commas join several
//	in-cgroup [FLAG...] PROGRAM  run alone in a new cgroup, $CGROUP, and say what was left in it. It needs
//	                             "cgroup", or for one version "cgroup1" or "cgroup2"
//	hog WHAT COUNT               take memory or threads, and print how far it got
//
// A fence is skipped only if the tests' own probe, which shares no code with
// legate, cannot raise it. With CI=true nothing that could be had is skipped:
// the test fails. LEGATE_TEST_BINARY names a binary to test instead of building one,
// and LEGATE_TEST_FENCE keeps the scripts to their runs under one fence.
package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	if tool := tools[filepath.Base(os.Args[0])]; tool != nil {
		if err := tool(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(125)
		}
		return
	}
	syscall.Umask(0o022) // legate does not trust a subject that others may write
	if os.Getenv(stageVariable) == "" {
		stage, err := buildStage()
		defer os.RemoveAll(stage)
		if err != nil {
			os.RemoveAll(stage)
			fmt.Fprintln(os.Stderr, "cannot set the tests up:", err)
			os.Exit(1)
		}
	}
	m.Run()
}

func TestScripts(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir("testdata/script")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		files, err := filepath.Glob(filepath.Join("testdata/script", folder.Name(), "*.txtar"))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			for _, file := range files {
				s := readScript(t, file)
				t.Run(s.name, s.runAll)
			}
		})
	}
}
