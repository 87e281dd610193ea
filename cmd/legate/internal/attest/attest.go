// Package attest turns a report into an in-toto Statement, for another tool to sign.
package attest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/legate-ci/legate/reports"
)

const (
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/legate-ci/legate/gate/v1"
)

type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     predicate  `json:"predicate"`
}

// A resource is an in-toto ResourceDescriptor.
type resource struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest,omitempty"`
}

type predicate struct {
	Verdict     reports.Verdict `json:"verdict"`
	Fingerprint string          `json:"fingerprint"`
	Fence       reports.Fence   `json:"fence"`
	Trust       reports.Trust   `json:"trust"`
	Strict      bool            `json:"strict"`
	Disposable  bool            `json:"disposable"`
	Legs        int             `json:"legs"`
	Warnings    int             `json:"warnings"`
	Manifest    resource        `json:"manifest"`
	Inputs      []resource      `json:"inputs,omitempty"`
	Report      resource        `json:"report"`
	Legate      string          `json:"legate,omitempty"`
	GitCommit   string          `json:"gitCommit,omitempty"`
}

// Check lists what keeps a report from being a complete pass of the gate that
// it describes itself, under a fence no weaker than weakest.
func Check(r *reports.Report, weakest reports.Fence) []reports.Mismatch {
	itself := reports.Present{
		ManifestSHA256: r.Manifest.SHA256, Fingerprint: r.Subject.Fingerprint,
		Files: r.Subject.Files, Inputs: r.Inputs, WeakestFence: weakest,
	}
	for i := range r.Legs {
		itself.Legs = append(itself.Legs, r.Legs[i].Name)
	}
	mismatches := reports.Verify(r, itself)
	if len(r.Subject.Files) == 0 {
		mismatches = append(mismatches, reports.Mismatch{What: "subject", Detail: "the report lists no file"})
	}
	return mismatches
}

// Statement is the JSON for a report that has passed [Check]. data is the file that it was read from.
func Statement(r *reports.Report, data []byte) (string, error) {
	sum := sha256.Sum256(data)
	s := statement{Type: statementType, PredicateType: predicateType, Predicate: predicate{
		Verdict: r.Verdict, Fingerprint: r.Subject.Fingerprint, Fence: r.Fence, Trust: r.Trust,
		Strict: r.Strict, Disposable: r.Disposable, Legs: len(r.Legs), Warnings: len(r.Warnings),
		Manifest: describe(r.Manifest.Path, r.Manifest.SHA256),
		Report:   describe("report.yaml", hex.EncodeToString(sum[:])),
		Legate:   r.Environment.Legate, GitCommit: r.Environment.GitCommit,
	}}
	for _, file := range r.Subject.Files {
		s.Subject = append(s.Subject, describe(file.Path, file.SHA256))
	}
	for _, input := range r.Inputs {
		s.Predicate.Inputs = append(s.Predicate.Inputs, describe(input.Path, input.SHA256))
	}
	text, err := json.MarshalIndent(s, "", "  ")
	return escape(string(text)) + "\n", err
}

func describe(name, sha256 string) resource {
	if sha256 == "" { // the file was absent
		return resource{Name: name}
	}
	return resource{Name: name, Digest: map[string]string{"sha256": sha256}}
}

// escape spells out what a terminal or a CI runner would act on in a file's name. The JSON keeps its value.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '#' || r != '\n' && r <= 0xffff && !unicode.IsGraphic(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
