package perl_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl"
	"github.com/legate-ci/legate/rewrite/internal/shimtest"
)

func run(ctx context.Context, argv []string, _ []byte) (stdout, stderr []byte, exit int, err error) {
	var errors bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr = &errors
	if stdout, err = cmd.Output(); cmd.ProcessState == nil {
		return nil, nil, 0, err
	}
	return stdout, errors.Bytes(), cmd.ProcessState.ExitCode(), nil
}

func newBench(t *testing.T) *shimtest.Bench { return shimtest.New(t, perl.New(), run) }

const save = `open my $f, ">", $STATE or die $!; print $f "new";`

func TestCases(t *testing.T) { newBench(t).Cases("testdata/conformance.txtar") }

func TestShimAgreesWithTheReference(t *testing.T) {
	newBench(t).Shim(`for (@ARGV) { my $STATE = $_; print "$STATE\n" }`)
}

func TestFailsClosed(t *testing.T) {
	newBench(t).FailsClosed(`END { print "end" if $ran } $ran = 1; eval { $STATE = "/a" }; print "went on"`)
}

func TestLatin1(t *testing.T) {
	newBench(t).Form("# caf\xe9\nmy $s = '\xe9'; my $STATE = \"$ENV{LIVE}/state\"; print $s;" + save)
}

func TestTaintIsKeptAndNotAdded(t *testing.T) {
	b := newBench(t)
	path := b.Install(`use Scalar::Util "tainted"; my $STATE = "state"; print 0 + tainted $STATE; $STATE = $ENV{LIVE}; print 0 + tainted $STATE`)
	if got := b.Run("-T", "-W", path); got.Stdout != "01" || strings.Contains(got.Stderr, "legate") {
		t.Errorf("got %+v", got)
	}
}

func TestValuesThatAreNoPathsStay(t *testing.T) {
	b := newBench(t)
	got := b.Run(b.Install(`use constant STATE => qw(a b); my $STATE = undef; $STATE = 7; print $STATE, STATE; $STATE = [8]; print @$STATE`))
	if want := "x0\x00\x00list\x00b0\x00\x00\x00x0\x00\x00number\x00x0\x00\x00ARRAY\x00"; got.Stdout != "7ab8" || b.Take(b.Evidence) != want {
		t.Errorf("got %+v", got)
	}
}

func TestObjectThatCannotBeRebuiltEndsTheProcess(t *testing.T) {
	b := newBench(t)
	got := b.Run(b.Install(`use overload q("") => sub { "$ENV{LIVE}/state" }; my $STATE = bless []; print "went on"`))
	if got.Exit != lang.ExitLost || got.Stdout != "" {
		t.Errorf("got %+v", got)
	}
}

func TestInterpolationUnderALiveFolder(t *testing.T) {
	b := newBench(t)
	got := b.Run(b.Install(`my $n = "a"; print "@LIVE@/state/$n.log", " ", "@LIVE@/state$n"`))
	if want := b.Targets[0].Dest + "/a.log " + b.Live + "/statea"; got.Stdout != want {
		t.Errorf("got %+v, want %s", got, want)
	}
}

func TestDebianUpdateLocale(t *testing.T) {
	script, err := os.ReadFile("/usr/sbin/update-locale")
	if err != nil || !bytes.Contains(script, []byte(`$locale_file  = "/etc/default/locale"`)) {
		t.Skip("needs Debian's update-locale")
	}
	b := newBench(t)
	b.Targets[0].Name = "locale_file"
	got := b.Run(b.Install(strings.ReplaceAll(string(script), "/etc/default/locale", "@LIVE@/state")), "--no-checks", "LANG=C")
	if dest := b.Take(b.Targets[0].Dest); got != (shimtest.Outcome{}) || !strings.Contains(dest, "LANG=C") || b.Take(b.Live+"/state") != "" {
		t.Errorf("got %+v and %q", got, dest)
	}
}

func TestImport(t *testing.T) {
	const module = `package App; use FindBin; use constant STATE => "$ENV{LIVE}/state";
		sub main { print "main" } main() unless caller; main() if __FILE__ eq $0; 0`
	b := newBench(t)
	for _, c := range []struct {
		text, code, stdout string
		ok, loaded         bool
	}{
		{module, "", "", true, true},
		{module, `print subject->STATE, $subject, scalar @ARGV, $FindBin::Bin`, b.Targets[0].Dest + "App0" + b.Copy(""), true, true},
		{module, `die "no"`, "", false, true},
		{module, `1 1`, "", false, true},
		{`$STATE = 1; die`, `print 1`, "", false, false},
		{`$STATE = 1; exit 0`, `print 1`, "", true, false},
	} {
		if got, loaded := b.Import(c.text, c.code); got.Stdout != c.stdout || (got.Exit == 0) != c.ok || loaded != c.loaded {
			t.Errorf("%s with %s: got %+v, loaded %v", c.text, c.code, got, loaded)
		}
	}
}

// Whatever stands around an assignment and however its value is spelled, only the path changes.
func TestGeneratedPrograms(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 7))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var program strings.Builder
	program.WriteString(`use strict; use warnings; my ($n, %h) = 0; sub same { $_[0] } sub unary ($) { $_[0] }` + "\n")
	for range 400 {
		value := `"$ENV{LIVE}/state"`
		for range random.IntN(4) {
			value = fmt.Sprintf(pick(`(%s)`, `same(%s)`, `do { $n++; %s }`, `$n < 0 ? "a;" : %s`, `$n >= 0 ? %s : ')'`, `$h{s} // %s`,
				"q{} # ; \n . (%s)", `(%s) =~ s/;,//r`, `(map { $_ } %s)[0]`, `unary(%s) x 1`), value)
		}
		left, after := pick(`$STATE =`, `${STATE}=`, `($STATE) =`, `(undef, $STATE) = (1, `, `$STATE ||=`, `$STATE //=`, `$h{a} = $STATE =`), ""
		if strings.HasSuffix(left, ", ") {
			after = ")"
		}
		fmt.Fprintf(&program, "{ my $STATE; %s %s %s%s%s; print STDERR \"$n \", __LINE__; print \"$STATE\\n\" }\n",
			pick("", `$n += 4 / 2;`, `"a" =~ /'/;`, "# $STATE = '\n", `$n += length q(\));`, "\n=pod\n\n'\n\n=cut\n"),
			left, value, after, pick("", " or die", " if 1", ", $n++", " and $n++", " for 1"))
	}
	b := newBench(t)
	want, got := b.Run(b.Original(program.String())), b.Run(b.Install(program.String()))
	if want.Stdout != strings.Repeat(b.Live+"/state\n", 400) {
		t.Fatalf("the original: %+v", want)
	}
	want.Stdout = strings.Repeat(b.Targets[0].Dest+"\n", 400)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSurvey(t *testing.T) {
	got, err := perl.New().Survey(t.Context(), lang.Source{Path: "/app/bin/job", Data: []byte(`use FindBin qw($Bin);
use lib "$Bin/../lib"; use App::Util; require "helper.pl";
my $home = $ENV{APP_HOME} || "$ENV{HOME}/app";
use constant STATE => File::Spec->catfile($home, 'a$.json');
my ($log) = dirname(__FILE__) . "/job.log";
my $cache_dir = compute();
my $name = "job";
GetOptions("dry-run|n!" => \my $dry);
open my $f, ">", STATE; open LOG, "<$log";`)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := []lang.Candidate{
		{Name: "home", Line: 3, Value: "${APP_HOME:-${HOME}/app}"},
		{Name: "STATE", Line: 4, Value: "${APP_HOME:-${HOME}/app}/a$$.json", DerivedFrom: "home", Written: true},
		{Name: "log", Line: 5, Value: "/app/bin/job.log"},
		{Name: "cache_dir", Line: 6},
	}
	if diff := cmp.Diff(lang.Survey{Constants: want, Env: []string{"APP_HOME", "HOME"}, Options: []string{"--dry-run", "-n"}, Helpers: got.Helpers}, got); diff != "" {
		t.Error(diff)
	}
	if !slices.Contains(got.Helpers, "/app/lib/App/Util.pm") || !slices.Contains(got.Helpers, "helper.pl") {
		t.Errorf("helpers: %q", got.Helpers)
	}
}

// Any bytes are refused, or edited by insertions that add no line.
func FuzzRewrite(f *testing.F) {
	cases, err := os.ReadFile("testdata/conformance.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for part := range strings.SplitSeq(strings.ReplaceAll(string(cases), "@LIVE@", "/live"), " --\n") {
		text, _, _ := strings.Cut(part, "\n-- ")
		f.Add([]byte(text))
	}
	rt := &lang.Runtime{Marker: "legate_0", Targets: []lang.Target{{Name: "STATE", Live: []string{"/live/state"}}}}
	f.Fuzz(func(t *testing.T, data []byte) {
		source := lang.Source{Data: data}
		results, err := perl.New().Rewrite(t.Context(), lang.Job{Sources: []lang.Source{source}, Runtime: rt})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := perl.New().Survey(t.Context(), source, nil); err != nil && len(results[0].Problems) == 0 {
			t.Fatalf("only the survey failed: %v", err)
		}
		if results[0].Edits == nil {
			return
		}
		for _, edit := range results[0].Edits(rt) {
			if edit.Start != edit.End || edit.End > len(data) || strings.Contains(edit.Text, "\n") {
				t.Fatalf("edit %+v", edit)
			}
		}
	})
}
