package gate_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

const exampleScript = `#!/bin/sh
STAMP="$(dirname "$0")/last-run"
echo finished >"$STAMP"
`

const exampleManifest = `
subject: nightly.sh
rewrite:
  STAMP: last-run
legs:
  - name: leaves a stamp
    run: sh $SUBJECT
    expect:
      files:
        $STAMP: {contains: finished}
  - name: says what it did
    run: sh $SUBJECT
    expect:
      stdout: {contains: finished}
`

// Load a manifest, run it, and read the report.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string]string{"nightly.sh": exampleScript, "legate.yaml": exampleManifest} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			log.Panic(err)
		}
	}

	g, err := gate.Load(dir)
	if err != nil {
		log.Panic(err)
	}
	// Run returns no error: whatever goes wrong is in the report.
	report := g.Run(context.Background(), gate.Options{StateDir: filepath.Join(dir, "state")})

	for _, leg := range report.Legs {
		fmt.Printf("%s: %s\n", leg.Name, leg.Status)
		for _, failure := range leg.Failures {
			fmt.Printf("  unmet: %s\n", failure.Check)
		}
	}
	fmt.Println("live state changed:", report.Protected[0].Changed)
	if report.Verdict != reports.VerdictPass {
		fmt.Printf("verdict: %s (exit %d)\n", report.Verdict, report.ExitCode())
	}

	// Output:
	// leaves a stamp: passed
	// says what it did: failed
	//   unmet: stdout contains
	// live state changed: false
	// verdict: fail (exit 1)
}
