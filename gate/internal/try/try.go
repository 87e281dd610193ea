// Package try runs one command behind a fence with a layer, and says what it would have done.
// It needs no manifest and no subject, and keeps nothing.
package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// noTimeout stands for none: whoever typed the command can interrupt it.
const noTimeout = 365 * 24 * time.Hour

// Options say what to try, as the gate package's TryOptions describe.
type Options struct {
	Argv, Stubs    []string
	Network        bool
	Stdin          string
	Stdout, Stderr io.Writer
	Notice         func(string)
	ShowDiff       func(string)
}

// Run tries a command, and returns it as a masked leg. The leg is nil if the command
// was never tried. A refusal is a [problem.Refused], and may come with a leg.
func Run(ctx context.Context, opts Options) (*reports.Leg, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	g, err := gateIn(here)
	if err != nil {
		return nil, err
	}
	scratch, err := legs.NewScratch(os.TempDir(), false)
	if err != nil {
		return nil, err
	}
	if refusals := preflight.Sandbox(g, scratch.Dir()); refusals != nil {
		return nil, problem.Refused(refusals)
	}
	if err := scratch.Create(); err != nil {
		return nil, problem.New("set TMPDIR to a folder that you can write", "cannot create the sandbox: %v", err)
	}
	defer scratch.Remove() //nolint:errcheck // `legate recover` removes what is left

	var report reports.Report
	leg, err := run(ctx, g, fenceConfig(g, scratch, here, opts), opts)
	report.Refusals = problem.Refusals(err)
	if leg != nil {
		report.Legs = []reports.Leg{*leg}
	}
	report.Redact(g.Mask)
	if leg != nil {
		leg = &report.Legs[0]
	}
	if report.Refusals != nil {
		err = problem.Refused(report.Refusals)
	}
	return leg, err
}

// gateIn returns the gate in the working directory, or one that protects nothing.
// A manifest that cannot be read is an error, since its paths would go unprotected.
func gateIn(here string) (*config.Gate, error) {
	for _, name := range manifest.Names() {
		if _, err := os.Lstat(name); err == nil {
			return config.Load("")
		}
	}
	return config.New(&manifest.Manifest{Dir: here})
}

// fenceConfig sets the fence up so that the command finds the caller's own environment.
func fenceConfig(g *config.Gate, scratch *legs.Scratch, here string, opts Options) legs.Config {
	const name = "try"
	cache, err := os.UserCacheDir() // the real one, so that writes to it are effects
	if err != nil {
		cache = scratch.Room(name)
	}
	c := legs.Config{Scratch: scratch, Room: name, Fence: legs.Shadow, Survey: true, ShortTemp: true, Anchors: opts.Argv, Rules: legs.Rules{
		Protected: g.Protected, RefuseFlags: g.Manifest.RefuseFlags, AllowPin: !slices.Contains(g.Manifest.RefuseFlags, "--pin"),
		Dir: here, Inherited: os.Environ(), Sandbox: scratch.Room(name), TempDir: scratch.Room(name) + "/tmp", CacheDir: cache,
	}}
	for _, stub := range slices.Compact(slices.Sorted(slices.Values(opts.Stubs))) {
		c.Stubs = append(c.Stubs, legs.Stub{Name: stub})
	}
	return c
}

func run(ctx context.Context, g *config.Gate, c legs.Config, opts Options) (*reports.Leg, error) {
	command := legs.Leg{Argv: opts.Argv, Stdin: opts.Stdin, Network: opts.Network, Timeout: noTimeout, Linger: time.Second}
	server, err := web.New(c.Scratch.Dir()) // with no routes: it names each request, and sends none
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if !opts.Network {
		c.Authority, command.Routing = server.Certificate(), &legs.Routing{}
	}
	runner, err := legs.Open(c)
	if absent, ok := errors.AsType[*legs.FenceError](err); ok {
		return nil, problem.New(absent.Cure(), "try needs the shadow fence, so nothing was run: %v", absent)
	} else if err != nil {
		return nil, err
	}
	defer runner.Close()
	if connections, _, queries := runner.Gateway(); connections != nil {
		err = server.ServeDiverted(connections, queries)
	}
	if err := cmp.Or(err, os.MkdirAll(c.TempDir, 0o700)); err != nil {
		return nil, err
	}

	session := server.Begin(nil, nil)
	result, err := runner.Run(ctx, command, opts.Stdout, opts.Stderr)
	requests := session.End()
	defer requests.Close()
	if _, refusal := judge.Route(result.Launch, err); refusal != nil {
		return nil, withHint(g, judge.FirstRule(g, &manifest.Leg{}, refusal))
	} else if result.Duration == 0 && (ctx.Err() != nil || errors.Is(err, legs.ErrLost)) {
		return nil, err
	} else if result.Duration == 0 { // as in a shell, a command that cannot start has failed
		return &reports.Leg{Argv: opts.Argv, Status: reports.StatusFailed, Error: fmt.Sprint(err), Effects: []reports.Effect{}}, nil
	}
	judge.AddRequests(&result, requests)
	for _, gap := range runner.Gaps(true) {
		opts.Notice(g.Mask(gap))
	}
	if opts.ShowDiff != nil {
		viewer := effects.Viewer{Files: runner.Files(), Masker: g.Masker}
		if diff := viewer.Show(result.Writes, result.Calls) + g.Mask(requests.URLs()); diff != "" {
			opts.ShowDiff(diff)
		}
	}
	leg, unseen := asLeg(result)
	scene := judge.Scene{Gate: g, Host: os.DirFS("/"), Left: runner.Files(), InSubject: func(string) bool { return false }}
	if _, refusals := judge.Writes(scene, result); refusals != nil {
		return leg, withHint(g, refusals...)
	}
	return leg, cmp.Or(err, requests.Err, unseen)
}

// withHint replaces the judge's hints, which speak of legs and of their sandbox.
func withHint(g *config.Gate, refusals ...reports.Refusal) problem.Refused {
	for i := range refusals {
		refusals[i].Hint = "that rule comes from " + g.Manifest.Path + " in this folder; from a folder with no manifest, try takes any command, and still keeps nothing"
	}
	return refusals
}

// asLeg gives a command the result of a leg that only expects it to succeed.
// The error says that a write to a protected path may have gone unseen.
func asLeg(result legs.Result) (*reports.Leg, error) {
	none := strings.NewReader("") // the output has been passed on
	seen := judge.Observed{
		Declared: &manifest.Leg{Name: reports.ShellWords(result.Argv...)}, Fence: legs.Shadow,
		Last:     &judge.Process{Result: result, Stdout: none, Stderr: none},
		Duration: result.Duration, Killed: result.Killed, Differences: result.Differences,
	}
	seen.Effects, seen.EffectsOmitted = effects.List(result.Writes, result)
	if result.Exit != 0 {
		seen.Failures = []reports.Failure{{Check: "exit", Expected: "0"}}
	}
	_, unseen := judge.Differences("", result.Differences)
	return new(judge.Leg(seen)), unseen
}
