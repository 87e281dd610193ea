package legs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/legate-ci/legate/legs/internal/proc"
)

// Ask runs one of legate's own helpers, such as a parser, and returns what it
// printed. A helper has no fence, so the first rule holds for it as for a leg,
// and it may not name the subject: source text reaches it on standard input.
// The variables in env are added to those of [Inherited].
func (r *Rules) Ask(ctx context.Context, argv, env []string, stdin []byte) (stdout, stderr []byte, exit int, err error) {
	// The subject's flags mean nothing to a helper: sh -n is no dry run, and
	// python3 -I no forbidden option.
	rules := *r
	rules.RefuseFlags = nil
	launch, err := rules.Route(Leg{Argv: argv})
	if err != nil {
		return nil, nil, 0, err
	}
	if launch.Route != Tool {
		return nil, nil, 0, errors.New("a helper may not run the subject")
	}
	stop, stopper, err := os.Pipe()
	if err != nil {
		return nil, nil, 0, err
	}
	defer stop.Close()
	defer stopper.Close()
	defer context.AfterFunc(ctx, func() { _ = stopper.Close() })()

	var output [3][]byte
	end, err := proc.Run(proc.Command{
		Argv: argv, Env: lastWins(pinGit(slices.Concat(Inherited(nil), env))), Dir: r.Dir, Stdin: string(stdin),
		Timeout: defaultTimeout, MaxOutput: MaxOutput,
	}, proc.Parent{
		Stop: int(stop.Fd()), Buffer: make([]byte, 32<<10),
		Output: func(fd int, p []byte) error { output[fd] = append(output[fd], p...); return nil },
	})
	if err == nil {
		err = noVerdict(ctx, end)
	}
	if err == nil && end.Code < 0 {
		err = fmt.Errorf("%s did not finish: %v", argv[0], end.Signal)
	}
	return output[1], output[2], end.Code, err
}

// Locate returns the file that a leg starting in dir would run for a command,
// or the command itself if there is none.
func Locate(command, dir string) string {
	searched, _ := proc.Getenv(Inherited(nil), "PATH")
	if path, ok := proc.Find(command, searched, dir); ok {
		return path
	}
	return command
}
