package main

import (
	"bufio"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

func tryCommand() command {
	return command{
		Command: usage.Command{
			Name: "try", Args: "COMMAND...", Operand: anyFile,
			Summary: "run a command, show what it would have done, and keep nothing",
			About: `Runs COMMAND behind the shadow fence, with your environment and no network, passes its
				output on, and then lists its effects. Its writes land in a layer that is thrown away.
				Put -- before COMMAND, so that its flags are not taken for legate's.

				It needs no manifest. One in the working directory lends its protected paths and
				refused flags. It exits 0 if COMMAND did, and otherwise 1.`,
			Examples: []usage.Entry{
				{Term: "legate try -- ./rotate.sh /var/log/app", Text: "see which files a script changes"},
				{Term: "legate try --stub mail --show-diff -- ./nightly.sh", Text: "also see each diff, and what mail was called with"},
			},
		},
		options: []option{{
			Flag:  usage.Flag{Name: "stub", Arg: "NAME", Repeats: true, Help: "record calls of this command, and do not run it"},
			field: func(c *call) any { return &c.try.Stubs },
		}, {
			Flag:  usage.Flag{Name: "network", Help: "give it the host's network; what it sends is really sent"},
			field: func(c *call) any { return &c.try.Network },
		}, showDiffOption},
		least: 1, most: math.MaxInt,
		afterDashes: "the command goes after --",
		run:         tryOnce,
	}
}

func tryOnce(c *call) (err error) {
	opts, stdout := c.try, &lineEnder{Writer: c.Out}
	opts.Argv, opts.Stdout, opts.Stderr = c.operands, stdout, &lineEnder{Writer: c.Err}
	opts.Notice = func(note string) { c.Say("note: %s", note) }
	if c.showDiff {
		opts.ShowDiff = c.Err.Diff
	}
	if opts.Stdin, err = c.readInput(); err != nil {
		return err
	}
	leg, err := gate.Try(untilSignal(), opts)
	if leg == nil {
		return err
	}
	if stdout.open {
		c.Out.Print("\n")
	}
	_ = leg.WriteEffects(c.Out, c.style(c.Out)) // the stream keeps its error
	if leg.Killed > 0 {
		c.Say("processes that it left behind were killed: %d", leg.Killed)
	}
	switch {
	case err != nil || leg.Status == reports.StatusPassed:
		return err
	case leg.Exit == nil && leg.Signal == "":
		c.Say("%s", leg.Error)
	case leg.Exit != nil:
		c.Say("the command exited %d", *leg.Exit)
	default:
		c.Say("the command was killed by %s", leg.Signal)
	}
	return answeredNo{}
}

// A lineEnder passes output on, and notes whether its last line is still open.
// It hides a closed pipe, which must not end the command.
type lineEnder struct {
	io.Writer
	open bool
}

func (l *lineEnder) Write(p []byte) (int, error) {
	if len(p) > 0 {
		l.open = p[len(p)-1] != '\n'
		_, _ = l.Writer.Write(p)
	}
	return len(p), nil
}

// readInput reads a file or a pipe on standard input, whole, since a leg's input is fixed before it starts.
// A CI job may leave a pipe open and silent for good, so one that stays silent is taken for no input.
func (c *call) readInput() (string, error) {
	const most, patience = 16 << 20, time.Second
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&fs.ModeDevice != 0 {
		return "", nil //nolint:nilerr // a closed input, like a terminal, is none
	}
	input, ready := bufio.NewReader(os.Stdin), make(chan struct{})
	go func() { _, _ = input.Peek(1); close(ready) }()
	select {
	case <-ready:
	case <-time.After(patience):
		c.Say("nothing came on standard input within %v, so the command gets none", patience)
		return "", nil
	}
	data, err := io.ReadAll(io.LimitReader(input, most+1))
	if len(data) > most {
		return "", wrongCall("redirect it inside the command, as in sh -c 'job <file'", "standard input is over %d MiB", most>>20)
	}
	return string(data), err
}
