// Package reports holds the record of one gate run and its renderings.
//
// The core type is [Report]. A run fills one in, calls [Report.Settle] for the
// counts and the verdict, and hands it to the [Folder] that it got from [Clear].
// [Read] brings it back, for [Verify], [Merge] and [Compare].
//
// Everything in a report is treated as hostile text: no rendering lets it
// reach a terminal as an escape code or a CI runner as a command. Whoever can
// write a report can forge it: [ReadChecked] lets a caller demand a signature.
package reports

// Version is the version of the report format that this package writes and reads.
const Version = 1

// A Report is everything that is known about one run of a gate.
//
// In it and the types beneath it, redact:"no" marks a digest, which
// [Report.Redact] leaves whole, and prose:"yes" marks text for people, in which
// report.yaml spells out bytes that are not UTF-8. Other strings keep them, as !!binary.
type Report struct {
	// Version, Verdict, Complete, Counts and Existing are set by [Report.Settle].
	Version  int     `yaml:"version"`
	Verdict  Verdict `yaml:"verdict"`
	Complete bool    `yaml:"complete"` // the whole gate was asked for, with every setting checked

	Fence       Fence       `yaml:"fence,omitempty"`       // empty if the run ended before one was chosen
	FenceWhy    string      `yaml:"fence_why,omitempty"`   // why not a stronger one
	FenceNotes  []string    `yaml:"fence_notes,omitempty"` // what this fence cannot hold or see
	Unchecked   []string    `yaml:"unchecked,omitempty"`   // settings dropped under --allow-unchecked
	Strict      bool        `yaml:"strict,omitempty"`      // a warning keeps the run from passing
	Disposable  bool        `yaml:"disposable,omitempty"`  // the machine was said to be a throwaway
	Manifest    Manifest    `yaml:"manifest"`
	Subject     Subject     `yaml:"subject"`
	Against     *Subject    `yaml:"against,omitempty"` // the other side of an A/B run
	Inputs      []Input     `yaml:"inputs,omitempty"`
	Trust       Trust       `yaml:"trust,omitempty"`
	Approved    string      `yaml:"approved,omitempty"` // the fingerprint given to --approved
	Digest      Digest      `yaml:"digest,omitempty"`   // how Approved compared; empty without it
	DryRunFlags []string    `yaml:"dry_run_flags"`
	RefuseFlags []string    `yaml:"refuse_flags"`
	AllowFlags  []string    `yaml:"allow_flags"`
	Environment Environment `yaml:"environment"`
	Selection   Selection   `yaml:"selection,omitempty"`
	Sandbox     string      `yaml:"sandbox,omitempty"`
	SandboxKept bool        `yaml:"sandbox_kept,omitempty"`
	Rewrites    []Rewrite   `yaml:"rewrites"`
	Reached     bool        `yaml:"subject_reached"` // a leg named the subject or evaluated one of its constants
	Constants   []Constant  `yaml:"constants,omitempty"`
	DurationMS  int64       `yaml:"duration_ms"`
	Interrupted string      `yaml:"interrupted,omitempty"` // "SIGINT" or "SIGTERM"
	Refusals    []Refusal   `yaml:"refusals"`
	Errors      []Problem   `yaml:"errors,omitempty"` // each one leaves the run without a verdict
	Warnings    []string    `yaml:"warnings,omitempty" prose:"yes"`
	Existing    int         `yaml:"protected_existing"` // how many of Protected exist
	Protected   []Protected `yaml:"protected"`
	Deployment  *Deployment `yaml:"deployment,omitempty"`
	Legs        []Leg       `yaml:"legs"` // every leg of the manifest, in its order
	// ServiceEffects is what setup and the services did, other than to files.
	ServiceEffects        []Effect `yaml:"service_effects,omitempty"`
	ServiceEffectsOmitted int      `yaml:"service_effects_omitted,omitempty"` // how many more there were than are listed
	// Counts is written last, so that a file which was cut short lacks it.
	Counts Counts `yaml:"counts"`
}

// A Manifest identifies the gate's definition.
type Manifest struct {
	Path   string `yaml:"path"` // as the user gave it, so that file:line works from where they stood
	SHA256 string `yaml:"sha256,omitempty" redact:"no"`
}

// A Subject identifies the bytes that were gated.
type Subject struct {
	Path        string `yaml:"path"`
	Fingerprint string `yaml:"fingerprint,omitempty" redact:"no"`
	Files       []File `yaml:"files,omitempty"`
}

// A File is one captured file, named relative to the subject's root.
type File struct {
	Path       string `yaml:"path"`
	Size       int64  `yaml:"size"`
	SHA256     string `yaml:"sha256" redact:"no"`
	Executable bool   `yaml:"executable,omitempty"`
}

// An Input is a file, other than the manifest and the subject, that the result depends on.
type Input struct {
	Kind   InputKind `yaml:"kind"`
	Path   string    `yaml:"path"`                         // relative to the manifest's folder
	SHA256 string    `yaml:"sha256,omitempty" redact:"no"` // empty if it does not exist
}

// An Environment is what a run depended on outside its own files.
type Environment struct {
	Legate             string   `yaml:"legate,omitempty"` // legate's version
	OS                 string   `yaml:"os,omitempty"`
	Arch               string   `yaml:"arch,omitempty"`
	Interpreter        string   `yaml:"interpreter,omitempty"` // its path
	InterpreterVersion string   `yaml:"interpreter_version,omitempty"`
	GitCommit          string   `yaml:"git_commit,omitempty"`
	Inherited          []string `yaml:"inherited,omitempty"` // names of variables, never values
	// Dir is the manifest's absolute folder. It lets [Compare] tell a moved
	// checkout from a changed one.
	Dir string `yaml:"dir,omitempty"`
}

// A Selection records which legs were asked for, and how they were to be run.
type Selection struct {
	Only     []string `yaml:"only,omitempty"`
	Tags     []string `yaml:"tags,omitempty"`
	Failed   bool     `yaml:"failed,omitempty"`
	Shard    *Shard   `yaml:"shard,omitempty"`
	Missing  []Shard  `yaml:"missing_shards,omitempty"` // set by [Merge]
	Repeat   int      `yaml:"repeat,omitempty"`
	FailFast bool     `yaml:"fail_fast,omitempty"`
	Update   bool     `yaml:"update,omitempty"`
	Against  string   `yaml:"against,omitempty"`
	// Legs names the legs that Only, Tags, Failed and Shard chose. Without
	// any of those every leg is selected, and Legs is ignored.
	Legs []string `yaml:"legs,omitempty"`
}

// A Shard is part Index of Count, counted from 1.
type Shard struct {
	Index int `yaml:"index"`
	Count int `yaml:"count"`
}

// A Rewrite is one place in the subject that was pointed into the sandbox.
type Rewrite struct {
	File string `yaml:"file"`
	Line int    `yaml:"line"`
	Name string `yaml:"name"`
}

// A Constant is what the run saw of one rewritten constant.
type Constant struct {
	Name      string   `yaml:"name"`
	Live      string   `yaml:"live"`
	Evaluated bool     `yaml:"evaluated"`
	Declared  bool     `yaml:"declared"`         // it took the declared live path
	Others    []string `yaml:"others,omitempty"` // other paths that it took
	Touched   bool     `yaml:"touched"`          // a leg changed its destination in the sandbox
}

// Counts tallies the legs by status.
type Counts struct {
	Passed     int `yaml:"passed"`
	Failed     int `yaml:"failed"`
	Refused    int `yaml:"refused"`
	Incomplete int `yaml:"incomplete"`
	Skipped    int `yaml:"skipped"`
}

// A Refusal is a safety rule that fired. A refusal that its leg expected is not listed.
type Refusal struct {
	Reason    Reason   `yaml:"reason"`
	Outcome   Outcome  `yaml:"outcome,omitempty"` // of a breach
	Leg       string   `yaml:"leg,omitempty"`
	Argv      []string `yaml:"argv,omitempty"`
	Path      string   `yaml:"path,omitempty"`
	Flag      string   `yaml:"flag,omitempty"`
	Kind      string   `yaml:"kind,omitempty"` // of a failed capture
	File      string   `yaml:"file,omitempty"` // with Line, the source at fault
	Line      int      `yaml:"line,omitempty"` // in the manifest if File is empty
	Message   string   `yaml:"message" prose:"yes"`
	Hint      string   `yaml:"hint,omitempty" prose:"yes"` // the way out
	Backup    string   `yaml:"backup,omitempty"`           // where the bytes from before the leg are
	Displaced string   `yaml:"displaced,omitempty"`        // where a restore put what it replaced
}

// A Problem is something that kept the run from a verdict.
type Problem struct {
	Message string `yaml:"message" prose:"yes"`
	Hint    string `yaml:"hint,omitempty" prose:"yes"`
	// Derived marks a problem that [Report.Settle] found in the report
	// itself, and works out afresh on every call.
	Derived bool `yaml:"derived,omitempty"`
}

// A Protected is one protected path, as the run found it and as it left it.
type Protected struct {
	Path        string   `yaml:"path"`
	Exists      bool     `yaml:"exists"` // at the start
	Busy        bool     `yaml:"busy,omitempty"`
	Watch       string   `yaml:"watch,omitempty"`  // the method: what was read, and how often
	Before      *Stamp   `yaml:"before,omitempty"` // nil if absent or never read
	After       *Stamp   `yaml:"after,omitempty"`
	Changed     bool     `yaml:"changed"`
	BusyChanges []Change `yaml:"busy_changes,omitempty"` // someone else's, on a busy path
}

// A Stamp is one reading of a protected path. A folder's SHA256 is a digest of its tree.
type Stamp struct {
	Size    int64  `yaml:"size"`
	SHA256  string `yaml:"sha256,omitempty" redact:"no"` // empty under watch: stamps
	MtimeNS int64  `yaml:"mtime_ns"`
	CtimeNS int64  `yaml:"ctime_ns"`
}

// A Deployment is what was installed after a pass.
type Deployment struct {
	Target string   `yaml:"target"`
	Files  []string `yaml:"files"`
}
