package reports

import (
	"slices"

	"github.com/legate-ci/legate/legs"
)

// A Verdict is the result of a whole run.
type Verdict string

// The verdicts.
const (
	VerdictPass       Verdict = "pass"
	VerdictFail       Verdict = "fail"
	VerdictRefused    Verdict = "refused"
	VerdictIncomplete Verdict = "incomplete"
)

// A Status is the result of one leg.
type Status string

// The statuses. A skipped leg did not run.
const (
	StatusPassed     Status = "passed"
	StatusFailed     Status = "failed"
	StatusRefused    Status = "refused"
	StatusIncomplete Status = "incomplete"
	StatusSkipped    Status = "skipped"
)

// A Route says which form of the subject a leg ran.
type Route string

// The routes. A compare leg takes both.
const (
	RouteOriginal Route = "original"
	RouteCopy     Route = "copy"
	RouteTool     Route = "tool"
	RouteBoth     Route = "both"
	RouteRefused  Route = "refused"
)

// A Fence is what kept the legs off the real files.
type Fence string

// The fences, strongest first.
const (
	FenceShadow   Fence = "shadow"
	FenceSeccomp  Fence = "seccomp"
	FenceLandlock Fence = "landlock"
	FenceNone     Fence = "none"
)

// strength orders fences. One that is unknown is weaker than all.
func (f Fence) strength() int {
	weakestFirst := legs.FenceNames()
	slices.Reverse(weakestFirst)
	return slices.Index(weakestFirst, string(f)) + 1
}

// A Reason names the safety rule behind a refusal.
type Reason string

// The reasons: at admission, at routing, and while running.
const (
	ReasonUntrusted       Reason = "untrusted"
	ReasonCaptureFailed   Reason = "capture_failed"
	ReasonDigestMismatch  Reason = "digest_mismatch"
	ReasonSyntaxError     Reason = "syntax_error"
	ReasonConstantMissing Reason = "constant_missing"
	ReasonUnrewritable    Reason = "unrewritable"
	ReasonOverlap         Reason = "overlap"
	ReasonRecoveryPending Reason = "recovery_pending"

	ReasonNamesProtected Reason = "names_protected"
	ReasonRefusedFlag    Reason = "refused_flag"

	ReasonBreach           Reason = "breach"
	ReasonOutsideChange    Reason = "outside_change"
	ReasonSubjectChanged   Reason = "subject_changed"
	ReasonConstantMismatch Reason = "constant_mismatch"
)

// An Outcome is what a breach did to the live data.
type Outcome string

// The outcomes.
const (
	OutcomePrevented  Outcome = "prevented"
	OutcomeRestored   Outcome = "restored"
	OutcomeUnrestored Outcome = "unrestored"
)

// A ChangeKind is what a write did to a path.
type ChangeKind string

// The kinds of change.
const (
	ChangeCreated  ChangeKind = "created"
	ChangeModified ChangeKind = "modified"
	ChangeDeleted  ChangeKind = "deleted"
	ChangeMetadata ChangeKind = "metadata"
)

// An InputKind is the part that an [Input] plays.
type InputKind string

// The kinds of input.
const (
	InputGolden InputKind = "golden"
	InputSeed   InputKind = "seed"
	InputData   InputKind = "data"
)

// Trust is the result of checking who may write the subject.
type Trust string

// The results of the trust check.
const (
	TrustPassed     Trust = "passed"
	TrustSkipped    Trust = "skipped"
	TrustFailed     Trust = "failed"
	TrustNotReached Trust = "not_reached"
)

// Digest is the result of checking the subject against an approved fingerprint.
type Digest string

// The results of that check.
const (
	DigestMatched    Digest = "matched"
	DigestMismatch   Digest = "mismatch"
	DigestNotReached Digest = "not_reached"
)
