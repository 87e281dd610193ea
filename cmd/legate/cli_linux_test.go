package main_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs a command on a pseudo-terminal, types keys, and returns all that was shown.
func (d *desk) onTerminal(columns uint16, keys string, cmd *exec.Cmd) string {
	d.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	d.must(err)
	defer master.Close()
	fd := int(master.Fd())
	d.must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	d.must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	d.must(err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	d.must(err)

	if cmd.Stdin, cmd.Stderr = tty, tty; cmd.Stdout == nil {
		cmd.Stdout = tty
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	d.must(cmd.Start())
	d.must(tty.Close())
	_, err = master.WriteString(keys)
	d.must(err)
	shown, _ := io.ReadAll(master) // it ends in EIO, once the other side is closed
	if err := cmd.Wait(); err != nil {
		d.Fatalf("%q: %v\n%s", cmd.Args, err, shown)
	}
	return string(shown)
}

func TestTerminal(t *testing.T) {
	const erase, progress = "\r\x1b[K", "[0/2] first, of two"
	color := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for _, c := range []struct {
		name, env, flag string
		piped           bool // standard output
		color, progress bool
	}{
		{name: "plain", env: "TERM=xterm", color: true, progress: true},
		{name: "NO_COLOR", env: "NO_COLOR=1", progress: true},
		{name: "empty NO_COLOR", env: "NO_COLOR=", color: true, progress: true},
		{name: "dumb", env: "TERM=dumb"},
		{name: "quiet", env: "TERM=xterm", flag: "-q", color: true},
		{name: "piped", env: "TERM=xterm", piped: true, progress: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newDesk(t)
			cmd := d.command(legateBinary(t), strings.Fields("run "+c.flag)...)
			var piped strings.Builder
			if cmd.Env = append(cmd.Env, c.env); c.piped {
				cmd.Stdout = &piped
			}
			shown := d.onTerminal(80, "", cmd) + piped.String()
			if color.MatchString(shown) != c.color || strings.Contains(shown, progress) != c.progress {
				t.Errorf("want colour %v and progress %v, got %q", c.color, c.progress, shown)
			}
			if d.has(shown, "ALL GATES PASS"); c.progress {
				d.has(color.ReplaceAllString(shown, ""), erase+"legate report")
			}
		})
	}
	t.Run("narrow", func(t *testing.T) {
		d := newDesk(t)
		d.has(d.onTerminal(12, "", d.command(legateBinary(t), "run")), erase+progress[:11]+erase)
	})
}

func TestCompletionAtThePrompt(t *testing.T) {
	for shell, start := range map[string]struct{ argv, setUp string }{
		"bash": {"bash --norc -i", `eval "$(legate completion bash)"`},
		"zsh":  {"zsh -f -i", `autoload -U compinit; compinit -u -D; eval "$(legate completion zsh)"`},
		"zsh from fpath": {"zsh -f -i", `mkdir ~/f; legate completion zsh >~/f/_legate; fpath=(~/f $fpath)
			autoload -U compinit; compinit -u -D`},
	} {
		t.Run(shell, func(t *testing.T) {
			argv := strings.Fields(start.argv)
			need(t, argv[0])
			d := newDesk(t)
			d.write("set-up", start.setUp+"\n"+`legate() { echo "${*%/}" >>typed; }`+"\n")
			keys, want := ". ./set-up\n", ""
			for typed, completed := range completions {
				keys += "legate " + typed + "\t\n"
				want += completed + "\n"
			}
			cmd := d.command(argv[0], argv[1:]...)
			cmd.Env = append(cmd.Env, "TERM=xterm")
			shown := d.onTerminal(200, keys+"exit\n", cmd)
			if got := d.read("typed"); got != want {
				t.Errorf("completed to:\n%s\nwant:\n%s\nthe terminal showed:\n%q", got, want, shown)
			}
		})
	}
}
