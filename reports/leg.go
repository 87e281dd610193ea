package reports

import "cmp"

// A Leg is what became of one leg of the manifest.
type Leg struct {
	Name       string   `yaml:"name"`
	Line       int      `yaml:"line,omitempty"` // in the manifest
	Kind       string   `yaml:"kind,omitempty"` // run, shell, import or compare
	Route      Route    `yaml:"route,omitempty"`
	Status     Status   `yaml:"status"`
	Argv       []string `yaml:"argv"`
	Command    string   `yaml:"command,omitempty" prose:"yes"` // Argv for people, with variables for the sandbox's paths
	Exit       *int     `yaml:"exit,omitempty"`                // nil if it did not exit
	Signal     string   `yaml:"signal,omitempty"`
	TimedOut   bool     `yaml:"timed_out,omitempty"`
	DurationMS int64    `yaml:"duration_ms"`
	Watched    bool     `yaml:"watched,omitempty"`
	Killed     int      `yaml:"killed,omitempty"` // processes that it left behind
	Runs       int      `yaml:"runs,omitempty"`   // under --repeat
	Flaky      bool     `yaml:"flaky,omitempty"`  // some of those runs passed and some did not

	ChecksPassed int       `yaml:"checks_passed,omitempty"`
	ChecksFailed int       `yaml:"checks_failed,omitempty"`
	Failures     []Failure `yaml:"failures"`
	Error        string    `yaml:"error,omitempty" prose:"yes"` // why it is incomplete

	Effects        Observed[Effect]  `yaml:"effects,omitempty"`         // nil unless it ran
	EffectsOmitted int               `yaml:"effects_omitted,omitempty"` // how many more there were than are listed
	Differences    []FenceDifference `yaml:"differences,omitempty"`

	Writes   Observed[Change] `yaml:"writes,omitempty"`    // nil unless the fence lists them
	DiffKeys Observed[string] `yaml:"diff_keys,omitempty"` // nil unless it is a compare leg that ran
	Against  []Difference     `yaml:"against,omitempty"`
	Updated  []Golden         `yaml:"updated,omitempty"`

	StdoutSize   int64  `yaml:"stdout_size,omitempty"`
	StdoutSHA256 string `yaml:"stdout_sha256,omitempty" redact:"no"`
	StderrSize   int64  `yaml:"stderr_size,omitempty"`
	StderrSHA256 string `yaml:"stderr_sha256,omitempty" redact:"no"`
	// Stdout, Stderr and Logs are excerpts. Reports get uploaded, so
	// [Report.Settle] drops them from a leg that passed.
	Stdout string    `yaml:"stdout,omitempty" prose:"yes"`
	Stderr string    `yaml:"stderr,omitempty" prose:"yes"`
	Logs   []LogTail `yaml:"logs,omitempty"`

	Hints []string `yaml:"hints,omitempty" prose:"yes"`
	Rerun string   `yaml:"rerun,omitempty"` // a shell command that runs this leg again
}

// command is the leg's command for people. A report from before there was Command has only Argv.
func (l *Leg) command() string { return cmp.Or(l.Command, ShellWords(l.Argv...)) }

// Observed is a list in which nil means "not looked for" and empty means
// "looked for, and there were none". Only the first is left out of a report.
type Observed[T any] []T

// IsZero tells YAML encoders which of the two to leave out.
func (o Observed[T]) IsZero() bool { return o == nil }

// A Failure is one expectation that a leg did not meet.
type Failure struct {
	Check    string `yaml:"check"` // such as "stdout contains"
	Message  string `yaml:"message,omitempty" prose:"yes"`
	Expected string `yaml:"expected,omitempty" prose:"yes"`
	Actual   string `yaml:"actual,omitempty" prose:"yes"`
	Diff     string `yaml:"diff,omitempty" prose:"yes"` // "-" for expected and "+" for actual; shown in their place
	Line     int    `yaml:"line,omitempty"`             // in the manifest; the leg's own if 0
}

// A Change is one write to one path.
type Change struct {
	Path   string     `yaml:"path"`
	Change ChangeKind `yaml:"change"`
}

// A Difference is one way in which a leg ended differently for the deployed
// subject ("-") and the candidate ("+").
type Difference struct {
	What string   `yaml:"what"`           // "exit", "stdout", "stderr" or a written file
	Keys []string `yaml:"keys,omitempty"` // where both sides are JSON
	Diff string   `yaml:"diff,omitempty" prose:"yes"`
}

// A Golden is a golden file that --update wrote.
type Golden struct {
	Path string `yaml:"path"`
	Diff string `yaml:"diff,omitempty" prose:"yes"`
}
