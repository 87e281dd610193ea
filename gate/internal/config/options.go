package config

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// Auto asks for the strongest fence that works.
const Auto = "auto"

// Options adjust one run. Fields with no comment are described on the gate package's Options.
type Options struct {
	Subject, Against, Approved   string
	Fence, Version               string
	ReportDir, StateDir          string
	NoTrustCheck, AllowUnchecked bool
	Strict                       *bool
	Only, Tags                   []string
	Failed, FailFast             bool
	Shard                        *reports.Shard
	Repeat, Jobs                 int
	Update, Keep, FailOnDiff     bool
	Disposable                   bool
	Progress                     func(Event)
	ShowDiff                     func(leg, diff string)

	// Target is the absolute folder to deploy to after a complete pass, if any.
	Target string
	// ListRequests, if set, is told the HTTP requests of each of the candidate's processes.
	// A leg with neither http nor the network then has all of its refused, and does not fail for it.
	ListRequests func(leg string, requests []web.Request)
	// Observe, if set, is shown each process once it has ended. What it is given lasts only until it returns.
	Observe func(Process)
	// Earlier is the selection of the run that this one reproduces, if any.
	Earlier reports.Selection
	// Signal, if set, names the signal that a context was cancelled for, or returns "".
	Signal func(cause error) string
}

// A Process is one command of a leg, as it ended.
type Process struct {
	Leg string
	legs.Result
	Stdout, Stderr output.Content
	// Normaliser makes alike whatever differs in the output of two sandboxes.
	Normaliser *output.Replacer
	// Files is the file system as the process left it, from its root.
	Files fs.FS
}

// An Event is a step of a run, as the gate package's Event describes.
type Event struct {
	Leg         string
	Status      reports.Status
	Done, Total int
	Notice      string
}

// Rounds is how many times each leg runs.
func (o Options) Rounds() int { return max(o.Repeat, 1) }

// StateFolder is where backups and recovery records go.
func (o Options) StateFolder() (string, error) {
	if o.StateDir != "" {
		return Absolute(o.StateDir), nil
	}
	return watch.DefaultStateDir()
}

// Check finds options that make no sense, alone or together.
func (o Options) Check() error {
	partial := len(o.Only) > 0 || len(o.Tags) > 0 || o.Failed || o.Shard != nil || o.Update || o.AllowUnchecked
	var err error
	switch {
	case o.Repeat < 0 || o.Jobs < 0:
		err = problem.New("give 1 or more", "--repeat and --jobs cannot be negative")
	case o.Shard != nil && (o.Shard.Index < 1 || o.Shard.Index > o.Shard.Count):
		err = problem.New("shards count from 1, as in 1/3", "there is no shard %s", o.Shard)
	case o.FailOnDiff && o.Against == "":
		err = problem.New("name the deployed subject with --against", "--fail-on-diff has nothing to compare with")
	case o.Target != "" && o.Disposable:
		err = problem.New("leave out --disposable", "a machine that is deployed to is not a throwaway")
	case o.Target != "" && partial:
		err = problem.New("leave out --only, --tag, --failed, --shard, --update and --allow-unchecked", "deploy runs the whole gate")
	}
	return cmp.Or(CheckFence(o.Fence, Auto), err)
}

// CheckFence returns an error unless name is empty, a fence's, or among also.
func CheckFence(name string, also ...string) error {
	names := slices.Concat(also, legs.FenceNames())
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	last := len(names) - 1
	return problem.New("use "+strings.Join(names[:last], ", ")+" or "+names[last], "there is no fence named %q", name)
}
