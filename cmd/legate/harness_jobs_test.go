package main_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = time.Minute

// A job is a program that runs beside its script. Its output goes to files, so
// that the script can read it meanwhile, and no orphan can hold a wait up.
type job struct {
	process        *os.Process
	stdout, stderr string
	ended          chan struct{}
	err            error // set once ended
}

func (s *session) start(ts *testscript.TestScript, args []string) {
	name := args[0]
	j := &job{stdout: filepath.Join(s.root, name+".stdout"), stderr: filepath.Join(s.root, name+".stderr"), ended: make(chan struct{})}
	stdout, err := os.Create(j.stdout)
	ts.Check(err)
	defer stdout.Close()
	stderr, err := os.Create(j.stderr)
	ts.Check(err)
	defer stderr.Close()

	ts.Check(ts.Exec("env", "-0")) // testscript has no other way to list the environment
	cmd := exec.Command("env", args[1:]...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), strings.FieldsFunc(ts.ReadFile("stdout"), func(r rune) bool { return r == 0 })
	cmd.Stdout, cmd.Stderr = stdout, stderr
	ts.Check(cmd.Start())
	j.process, s.jobs[name] = cmd.Process, j
	go func() {
		j.err = cmd.Wait()
		close(j.ended)
	}()
	ts.Defer(func() {
		_ = j.process.Kill()
		<-j.ended
	})
}

func (s *session) job(ts *testscript.TestScript, name string) *job {
	if s.jobs[name] == nil {
		ts.Fatalf("%s is not running", name)
	}
	return s.jobs[name]
}

func (j *job) hasEnded() bool {
	select {
	case <-j.ended:
		return true
	default:
		return false
	}
}

func (s *session) signal(ts *testscript.TestScript, args []string) {
	signal := unix.SignalNum("SIG" + args[1])
	if signal == 0 {
		ts.Fatalf("there is no signal %s", args[1])
	}
	ts.Check(s.job(ts, args[0]).process.Signal(signal))
}

func (s *session) finish(ts *testscript.TestScript, args []string) {
	j := s.job(ts, args[0])
	s.poll(ts, j.hasEnded)
	delete(s.jobs, args[0])
	fmt.Fprint(ts.Stdout(), ts.ReadFile(j.stdout))
	fmt.Fprint(ts.Stderr(), ts.ReadFile(j.stderr))
	checkExit(ts, j.err, args[1])
}

func (s *session) await(ts *testscript.TestScript, args []string) {
	switch len(args) {
	case 0:
		s.poll(ts, func() bool { return len(s.processes()) == 0 })
	case 1:
		s.poll(ts, func() bool {
			_, err := os.Lstat(ts.MkAbs(args[0]))
			return err == nil
		})
	default:
		pattern, err := regexp.Compile(args[1])
		ts.Check(err)
		s.poll(ts, func() bool { return pattern.MatchString(ts.ReadFile(s.job(ts, args[0]).stderr)) })
	}
}

// poll waits for a condition, and gives up early once no job is left to bring it about.
func (s *session) poll(ts *testscript.TestScript, done func() bool) {
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		hopeless := len(s.jobs) > 0
		for _, j := range s.jobs {
			hopeless = hopeless && j.hasEnded()
		}
		if done() {
			return
		}
		if hopeless || time.Now().After(deadline) {
			for name, j := range s.jobs {
				ts.Logf("[%s]\n%s%s", name, ts.ReadFile(j.stdout), ts.ReadFile(j.stderr))
			}
			ts.Fatalf("waited in vain; running: %q", s.processes())
		}
	}
}

func (s *session) clean(ts *testscript.TestScript, _ []string) error {
	left, err := os.ReadDir(ts.Getenv("TMPDIR"))
	ts.Check(err)
	if running := s.processes(); len(left) > 0 || len(running) > 0 {
		return fmt.Errorf("left in $TMPDIR: %v; running: %q", left, running)
	}
	return nil
}

// processes lists the command lines of those whose environment or working
// directory leads into the script's folders. Without /proc it finds none.
func (s *session) processes() (found []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		env, _ := os.ReadFile(dir + "/environ")
		cwd, _ := os.Readlink(dir + "/cwd")
		if bytes.Contains(env, []byte(s.root+"/")) || strings.HasPrefix(cwd, s.root+"/") {
			argv, _ := os.ReadFile(dir + "/cmdline")
			found = append(found, strings.ReplaceAll(string(argv), "\x00", " "))
		}
	}
	return found
}
