package gate

import (
	"errors"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/reports"
)

// Options adjust one run. The zero value runs the whole gate and writes no
// report. Relative paths start at the working directory.
type Options struct {
	// Subject is gated in place of the manifest's, whose root moves with it.
	Subject string
	// Fence overrides the manifest's: auto, shadow, seccomp, landlock or none.
	Fence string
	// ReportDir receives report.yaml, report.txt and junit.xml.
	ReportDir string
	// StateDir holds backups and recovery records. The default is $XDG_STATE_HOME/legate.
	StateDir string
	// Approved is the fingerprint that the subject must have.
	Approved string
	// NoTrustCheck admits a subject that anyone may write.
	NoTrustCheck bool
	// AllowUnchecked runs without the expectations that the fence cannot check.
	AllowUnchecked bool
	// Disposable says that this machine is a throwaway. Under a fence with no layer,
	// legs' writes to what is not protected then really happen. Deploy does not take it.
	Disposable bool
	// Strict, if set, overrides the manifest's: a warning fails the run, and stops a deployment.
	Strict *bool

	// Only selects the legs whose names match any of these globs, and Tags
	// those with any of these tags. A leg must pass every kind of selection given.
	Only, Tags []string
	// Failed selects the legs that did not pass in the report in ReportDir.
	Failed bool
	// Shard selects one part of the gate.
	Shard *reports.Shard

	// FailFast stops at the first leg that does not pass.
	FailFast bool
	// Repeat runs the legs this many times, each time in fresh sandboxes.
	Repeat int
	// Jobs is how many isolated legs may run at once. The default is the number of cores.
	Jobs int
	// Against is a deployed subject to run the same legs on, and compare with.
	Against string
	// FailOnDiff fails a leg that ends differently for the subject given as Against.
	FailOnDiff bool
	// Update rewrites golden files.
	Update bool
	// Keep leaves the sandboxes on disk.
	Keep bool

	// Version is recorded in the report as legate's own.
	Version string
	// Progress is told what the run is doing. Calls never overlap.
	Progress func(Event)
	// ShowDiff is given the diff of each file that a leg changed and the
	// arguments of each stub that it called. That may be live data, so no report holds it.
	ShowDiff func(leg, diff string)
}

// internal returns the options as the engine takes them.
func (o Options) internal() config.Options {
	opts := config.Options{
		Subject: o.Subject, Against: o.Against, Approved: o.Approved, Fence: o.Fence, Version: o.Version, Disposable: o.Disposable,
		ReportDir: o.ReportDir, StateDir: o.StateDir, NoTrustCheck: o.NoTrustCheck, AllowUnchecked: o.AllowUnchecked,
		Only: o.Only, Tags: o.Tags, Failed: o.Failed, FailFast: o.FailFast, Shard: o.Shard,
		Repeat: o.Repeat, Jobs: o.Jobs, Update: o.Update, Keep: o.Keep, FailOnDiff: o.FailOnDiff, ShowDiff: o.ShowDiff, Strict: o.Strict,
		Signal: func(cause error) string {
			signal, _ := errors.AsType[Interrupted](cause)
			return string(signal)
		},
	}
	if o.Progress != nil {
		opts.Progress = func(event config.Event) { o.Progress(Event(event)) }
	}
	return opts
}

// An Event is a step of a run.
type Event struct {
	// Leg is the leg that starts or ends. It is empty for a notice.
	Leg string
	// Status is set once the leg has ended.
	Status reports.Status
	// Done of Total runs of legs have ended.
	Done, Total int
	// Notice is something that the user should know now, such as a wait.
	Notice string
}

// Interrupted is the cause with which to cancel a run's context for a signal.
// Its value is the signal's name, "SIGINT" or "SIGTERM".
type Interrupted string

func (i Interrupted) Error() string { return "interrupted by " + string(i) }
