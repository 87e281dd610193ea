package ruby_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/ruby"
	"github.com/legate-ci/legate/rewrite/internal/shimtest"
)

func run(ctx context.Context, argv []string, stdin []byte) ([]byte, []byte, int, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(cmd.Environ(), "RUBYOPT=--disable-gems") // most of Ruby's start-up time
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if errors.As(err, new(*exec.ExitError)) {
		err = nil
	}
	return stdout.Bytes(), stderr.Bytes(), cmd.ProcessState.ExitCode(), err
}

func newBench(t *testing.T) *shimtest.Bench { return shimtest.New(t, ruby.New(), run) }

func TestCases(t *testing.T) { newBench(t).Cases("testdata/conformance.txtar") }

func TestShimAgreesWithTheReference(t *testing.T) {
	newBench(t).Shim(`ARGV.each { |value| $STATE = value; print $STATE, "\n" }`)
}

func TestFailsClosed(t *testing.T) {
	newBench(t).FailsClosed("at_exit { print 'end' }\nbegin; STATE = '/a'; rescue Exception; end\nprint 'went on'")
}

func TestLatin1(t *testing.T) {
	newBench(t).Form("# coding: iso-8859-1\ns = '\xe9\xe9'; STATE = ENV['LIVE'] + '/state'; p s.bytes; File.write(STATE, 'new')")
}

func TestParsingRunsNothing(t *testing.T) {
	b := newBench(t)
	results := b.Rewrite(`BEGIN { File.write("@LIVE@/ran", "1") }; STATE = 1`, "def", "")
	if b.Take(b.Live+"/ran") != "" || len(results[0].Sites) != 1 || len(results[1].Problems) != 1 || results[2].Edits != nil {
		t.Errorf("got %+v", results)
	}
}

func TestParserThatSaysNothingIsNoAnswer(t *testing.T) {
	silent := func(context.Context, []string, []byte) ([]byte, []byte, int, error) { return nil, nil, 0, nil }
	job := lang.Job{Sources: []lang.Source{{Name: "a.rb", Interpreter: "ruby"}}, Runtime: &lang.Runtime{}, Exec: silent}
	if _, err := ruby.New().Rewrite(t.Context(), job); err == nil {
		t.Error("no error")
	}
}

func TestLocalsAreBindingsAndParametersAreNot(t *testing.T) {
	b := newBench(t)
	b.Targets[0].Name = "state"
	got := b.Run(b.Install("def f(state = 'a') state end\nprint f, [%w[b c]].map { |(_, state)| state }[0]\nstate = 'd'\nprint state"))
	if got.Stdout != "ac"+b.Targets[0].Dest {
		t.Errorf("got %+v", got)
	}
	for _, result := range b.Rewrite("case 1; in {state:} then 2; end", "/(?<state>.)/ =~ 'a'") {
		if len(result.Problems) != 1 || result.Problems[0].Reason != lang.Unrewritable {
			t.Errorf("got %+v", result)
		}
	}
}

func TestValuesThatAreNoPathsStay(t *testing.T) {
	b := newBench(t)
	got := b.Run(b.Install("$STATE = nil; $STATE = BasicObject.new; $STATE = 1, 2; p $STATE, $STATE.frozen?"))
	if got.Stdout != "[1, 2]\nfalse\n" || b.Take(b.Evidence) != "b0\x00\x00\x00x0\x00\x00BasicObject\x00x0\x00\x00Array\x00" {
		t.Errorf("got %+v", got)
	}
}

func TestInterpolationUnderALiveFolder(t *testing.T) {
	b := newBench(t)
	got := b.Run(b.Install(`n = "a"; print "@LIVE@/state/#{n}.log", " ", "@LIVE@/state#{n}"`))
	if want := b.Targets[0].Dest + "/a.log " + b.Live + "/statea"; got.Stdout != want {
		t.Errorf("got %+v, want %s", got, want)
	}
}

func TestImport(t *testing.T) {
	const module = "module App; STATE = ENV['LIVE'] + '/state'; def self.add(a, to:) a + to end; end\n" +
		"TOP = 1\ndef top() 2 end\nprint 'main' if __FILE__ == $0"
	b := newBench(t)
	for _, c := range []struct {
		text, code, stdout string
		ok, loaded         bool
	}{
		{module, "", "", true, true},
		{module, `print subject::STATE, subject::TOP, subject.top, subject.add(1, to: 2), ARGV.size`, b.Targets[0].Dest + "1230", true, true},
		{module, `print subject::App::STATE == subject.STATE, local_variables`, "true[:subject]", true, true},
		{module, `subject::MISSING`, "", false, true},
		{`STATE = 1; raise`, `print 1`, "", false, false},
		{`STATE = 1; exit 0`, `print 1`, "", true, false},
	} {
		got, loaded := b.Import(c.text, c.code)
		if got.Stdout != c.stdout || (got.Exit == 0) != c.ok || loaded != c.loaded {
			t.Errorf("%s: got %+v, loaded %v", c.code, got, loaded)
		}
	}
}

// Whatever stands around an assignment and however its value is spelled, only the path changes.
func TestGeneratedPrograms(t *testing.T) {
	const count = 300
	random := rand.New(rand.NewPCG(2, 8))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	program := "n = 0\n"
	for range count {
		value := `"#{ENV["LIVE"]}/state"`
		for range random.IntN(4) {
			value = fmt.Sprintf(pick(`(%s)`, `String(%s)`, `begin n += 1; %s end`, `n < 0 ? "a=" : %s`, `nil || (%s)`,
				"'' + # = \n (%s)", "(%s)\n  .dup", `[%s].first`, "if n then %s end"), value)
		}
		program += fmt.Sprintf("@STATE = nil; %s%s%s%s; warn [n, __LINE__].inspect; puts @STATE\n",
			pick("", `"é=";`, "n += 4 / 2;", "# @STATE = '\n", "\n=begin\n'\n=end\n"),
			pick("@STATE = ", "@STATE=", "@STATE ||=\n", "_, @STATE = 1, ", "@STATE, _ = ", "x = @STATE = \\\n"),
			value, pick("", " if n", " unless n < 0"))
	}
	b := newBench(t)
	original := b.Run("-W1", b.Original(program))
	if original.Stdout != strings.Repeat(b.Live+"/state\n", count) {
		t.Fatalf("the original: %+v", original)
	}
	want := shimtest.Outcome{Stdout: strings.Repeat(b.Targets[0].Dest+"\n", count), Stderr: original.Stderr}
	if diff := cmp.Diff(want, b.Run("-W1", b.Install(program))); diff != "" {
		t.Error(diff)
	}
}

func TestSurvey(t *testing.T) {
	script := newBench(t).Source(`require_relative "util"
HOME = ENV.fetch("APP_HOME", File.expand_path("~/app"))
STATE = File.join(HOME, "a$.json").freeze
log = "#{__dir__}/job.log"
CACHE_DIR = compute
NAME = "job"
parser.on("-n", "--[no-]dry-run")
File.open(STATE, "w"); File.open(log)`)
	script.Path = "/app/job.rb"
	got, err := ruby.New().Survey(t.Context(), script, run)
	if err != nil {
		t.Fatal(err)
	}
	want := lang.Survey{
		Constants: []lang.Candidate{
			{Name: "HOME", Line: 2, Value: "${APP_HOME:-~/app}"},
			{Name: "STATE", Line: 3, Value: "${APP_HOME:-~/app}/a$$.json", DerivedFrom: "HOME", Written: true},
			{Name: "log", Line: 4, Value: "/app/job.log"},
			{Name: "CACHE_DIR", Line: 5},
		},
		Env: []string{"APP_HOME"}, Helpers: []string{"util.rb"}, Options: []string{"-n", "--dry-run", "--no-dry-run"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
