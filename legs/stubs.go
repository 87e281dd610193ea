package legs

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/stub"
	"github.com/legate-ci/legate/watch/files"
)

// A Stub is a command that is recorded and not run. Several of one name are its
// rules: the first that matches a call answers it.
type Stub struct {
	Name           string
	Exit           int
	Stdout, Stderr string
	// Args is a pattern, as for the shell's case, on the call's line. Nil matches every call.
	Args *string
}

func stubRules(stubs []Stub) (rules []stub.Rule) {
	for _, s := range stubs {
		rules = append(rules, stub.Rule(s))
	}
	return rules
}

// beginStubs readies a folder's stubs for a leg or a service, and adds those that are its own to its view.
func (r *Runner) beginStubs(stubs *stub.Folder, leg Leg, cmd *proc.Command, view *fence.View) error {
	own, service := stubRules(leg.Stubs), stubs == &r.serviceStubs
	if err := stubs.Write(own, leg.Inputs); err != nil {
		return err
	}
	if r.traits.HoldsCommands {
		path, _ := proc.Getenv(cmd.Env, "PATH")
		covers, common := stubCovers(stubs, stubs.Own(own), path), slices.Clone(r.covers)
		for i, cover := range common {
			common[i].From = stubs.Path(filepath.Base(cover.At))
		}
		if *view = view.WithStubs(covers); service && r.traits.InPlace {
			*view = view.WithStubs(common) // over those of the legs
		}
		r.stubFirstCommand(cmd, append(covers, common...))
	}
	if service {
		return nil
	}
	// A pipe that never ends is closed in time for the leg to end by itself.
	return stubs.Begin(leg.Inputs, cmp.Or(leg.Timeout, defaultTimeout)/4*3)
}

// collectStubs adds to a result what a folder's stubs were asked.
func collectStubs(stubs *stub.Folder, result *Result) error {
	record, err := stubs.Collect()
	result.Calls, result.Unmatched = record.Calls, record.Unmatched
	for _, name := range record.Cut {
		result.Differences = append(result.Differences, Difference{
			Message: "the stub " + name + " closed its input, which had not ended after 2 GiB or three quarters of the leg's timeout",
		})
	}
	return err
}

// stubCovers puts each of some stubs over the real command, wherever a script might call it.
// A link is covered itself: its target may serve other commands.
func stubCovers(stubs *stub.Folder, names []string, path string) (covers []fence.Cover) {
	if len(names) == 0 {
		return nil
	}
	var folders []string
	for _, dir := range append(filepath.SplitList(path), "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin") {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil && filepath.IsAbs(resolved) && !files.Within(resolved, stubs.Dir) && !slices.Contains(folders, resolved) {
			folders = append(folders, resolved)
		}
	}
	for _, name := range names {
		for _, dir := range folders {
			if info, err := os.Lstat(dir + "/" + name); err == nil && info.Mode().Type()&^fs.ModeSymlink == 0 {
				covers = append(covers, fence.Cover{At: dir + "/" + name, From: stubs.Path(name)})
			}
		}
	}
	return covers
}

// stubFirstCommand keeps a leg's own command from running the real one behind a stub. A fence that only
// blocks such calls does not see the one that starts the leg.
func (r *Runner) stubFirstCommand(cmd *proc.Command, covers []fence.Cover) {
	if r.traits.InPlace || len(covers) == 0 {
		return
	}
	stubOf := func(path string) string {
		if path == "" {
			return ""
		} else if !filepath.IsAbs(path) {
			path = cmd.Dir + "/" + path
		}
		for _, step := range files.Follow(path).Visited {
			if i := slices.IndexFunc(covers, func(c fence.Cover) bool { return c.At == step.Path }); i >= 0 {
				return covers[i].From
			}
		}
		return ""
	}
	searched, _ := proc.Getenv(cmd.Env, "PATH")
	program, _ := proc.Find(cmd.Argv[0], searched, cmd.Dir)
	exec := stub.Exec{Path: program, Real: files.Resolve(program), Argv: cmd.Argv}
	isApplet := func(c fence.Cover) bool { return filepath.Base(c.At) == exec.Applet() }
	if standIn := stubOf(program); standIn != "" {
		cmd.Argv = append([]string{standIn}, cmd.Argv[1:]...)
	} else if stubOf(stub.Shebang(program)) != "" || stubOf(exec.Script()) != "" || slices.ContainsFunc(covers, isApplet) {
		// The stub cannot take its place, so a shell starts it, and the fence blocks that like any later call.
		cmd.Argv = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh", program}, cmd.Argv[1:]...)
	}
}
