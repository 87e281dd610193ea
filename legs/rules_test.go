package legs_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
}

// project lays out the folder that testdata/routing.tsv describes.
func project(t testing.TB, name string) *legs.Rules {
	top := watch.Resolve(t.TempDir())
	dir := filepath.Join(top, name)
	for file, text := range map[string]string{
		"bin/collect.py": "", "data/snapshot.json": "live", "data/held/pinned": "", "state": "",
		"args.txt": "--pin\n", "nested.txt": "@nested.txt\r\n@deeper.txt\r\n", "deeper.txt": "--out\nstate\n",
	} {
		write(t, filepath.Join(dir, file), text)
	}
	must(t, os.Symlink("data/snapshot.json", dir+"/soft"), os.Link(dir+"/data/snapshot.json", dir+"/hard"),
		os.Symlink("data/held/new", dir+"/dangling"), os.Symlink("bin/collect.py", dir+"/link.py"), os.Symlink("bin", dir+"/up"),
		os.Symlink("bin/collect.py", dir+"/collect"))
	set, err := watch.NewSet([]watch.Path{{Path: dir + "/data/snapshot.json"}, {Path: dir + "/data/held"}, {Path: dir + "/state"}})
	must(t, err)
	return &legs.Rules{
		Protected: set, Dir: dir, RefuseFlags: []string{"--force", "-X"},
		Subject: legs.Subject{Original: dir + "/bin/collect.py", Copy: top + "/sandbox" + dir + "/bin/collect.py", Module: "collect", Loader: []string{"load"}},
	}
}

func verdict(launch legs.Launch, err error) string {
	var refusal *legs.Refusal
	if errors.As(err, &refusal) {
		return refusal.Reason
	} else if err != nil {
		return err.Error()
	}
	return string(launch.Route)
}

func TestRouting(t *testing.T) {
	table, err := os.ReadFile("testdata/routing.tsv")
	must(t, err)
	for _, folder := range []string{"app", "my data (v2), 'state'"} {
		rules := project(t, folder)
		vars := strings.NewReplacer(
			"$SUBJECT", rules.Subject.Copy, "$LIVE_SNAPSHOT_PATH", rules.Dir+"/data/snapshot.json",
			"$SNAPSHOT_PATH", filepath.Join(rules.Subject.Copy, "../../data/snapshot.json"))
		for row := range strings.Lines(string(table)) {
			command, want, _ := strings.Cut(strings.TrimSpace(row), "\t")
			if strings.HasPrefix(command, "#") {
				continue
			}
			argv, err := shell.Fields(strings.ReplaceAll(command, " ~", ` \~`), func(name string) string {
				return map[bool]string{true: " ", false: "$" + name}[name == "IFS"]
			})
			must(t, err)
			for i := range argv {
				argv[i] = vars.Replace(argv[i])
			}
			launch, err := rules.Route(legs.Leg{Argv: argv, Env: []string{"HOME=" + rules.Dir, "PATH=" + rules.Dir + "/bin"}})
			if got := verdict(launch, err); got != want {
				t.Errorf("in %q: %s: got %s (%v), want %s", folder, command, got, err, want)
			}
			if line := strings.Join(launch.Argv, " "); want == "original" && strings.Contains(line, rules.Subject.Copy) {
				t.Errorf("%s: the original's route runs the copy: %s", command, line)
			}
		}
	}
}

func TestEveryPartOfALegIsRead(t *testing.T) {
	rules := project(t, "app")
	rules.Inherited, rules.TempDir = []string{"PASSED=" + rules.Dir}, "/scratch"
	code := func(text string) *string { return &text }
	for _, c := range []struct {
		leg  legs.Leg
		want string
	}{
		{legs.Leg{Argv: []string{"true"}, Env: []string{"OUT=data/snapshot.json"}}, "names_protected"},
		{legs.Leg{Argv: []string{"true"}, Env: []string{"OPTS=-v --pin"}}, "refused_flag"},
		{legs.Leg{Argv: []string{"true"}, Dir: rules.Dir + "/data/held"}, "names_protected"},
		{legs.Leg{Argv: []string{"rm", "snapshot.json"}, Dir: rules.Dir + "/data"}, "names_protected"},
		{legs.Leg{Argv: []string{"cat"}, Stdin: "data/snapshot.json --pin"}, "tool"},
		{legs.Leg{Shell: `cat "$LIVE"`, Vars: []string{"LIVE=" + rules.Dir + "/state"}}, "names_protected"},
		{legs.Leg{Shell: `cat "$D/snapshot.json"`, Env: []string{"D=data"}}, "names_protected"},
		{legs.Leg{Shell: `true`, Vars: []string{"LIVE=" + rules.Dir + "/state"}}, "tool"},
		{legs.Leg{Shell: "python3 <<END\nopen('state', 'w')\nEND"}, "names_protected"},
		{legs.Leg{Shell: "python3 $SUBJECT --dry-run", Vars: []string{"SUBJECT=" + rules.Subject.Copy}}, "copy"},
		{legs.Leg{Shell: `echo x >"$PASSED/state"`}, "names_protected"},
		{legs.Leg{Shell: `sh "$LEGATE_SUBJECT"`}, "copy"},
		{legs.Leg{Shell: `cd "$TMPDIR"; mkdir state`}, "tool"},
		{legs.Leg{Import: code("")}, "copy"},
		{legs.Leg{Import: code("assert args.txt == data.held")}, "copy"},
		{legs.Leg{Import: code("state = subject.load()")}, "copy"},
		{legs.Leg{Import: code(`subject.save("data/snapshot.json")`)}, "names_protected"},
		{legs.Leg{Import: code(`subject.main(['--pin'])`)}, "refused_flag"},
		{legs.Leg{Argv: []string{"bin/collect.py", "--dry-run"}, NeverOriginal: true}, "copy"},
	} {
		if got := verdict(rules.Route(c.leg)); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.leg, got, c.want)
		}
	}
}

func TestTheCopyTakesTheSubjectsPlace(t *testing.T) {
	rules := project(t, "app")
	for text, want := range map[string]string{
		"python3 bin/collect.py -v":                  "python3 'COPY' -v",
		"cd bin && ./collect.py | tee $OUT\r\n":      "cd bin && 'COPY' | tee $OUT\r\n",
		"python3 <bin/collect.py":                    "python3 <'COPY'",
		`S=bin/"collect.py"; python3 "$S"`:           `S='COPY'; python3 "$S"`,
		"for f in a bin/collect.py; do cat $f; done": "for f in a 'COPY'; do cat $f; done",
		"echo `python3 bin/collect.py` done":         "echo `python3 'COPY'` done",
		`sh -c "python3 bin/collect.py"`:             `sh -c 'python3 '\''COPY'\'''`,
		"echo bin/collect.pyc # bin/collect.py":      "echo bin/collect.pyc # bin/collect.py",
	} {
		launch, err := rules.Route(legs.Leg{Shell: text})
		must(t, err)
		if got := strings.ReplaceAll(launch.Argv[3], rules.Subject.Copy, "COPY"); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAllowPinLiftsPin(t *testing.T) {
	rules := project(t, "app")
	rules.AllowPin = true
	got := []string{
		verdict(rules.Route(legs.Leg{Argv: []string{"bin/collect.py", "--pin"}})),
		verdict(rules.Route(legs.Leg{Argv: []string{"bin/collect.py", "--pin", "--force"}})),
	}
	if !slices.Equal(got, []string{"copy", "refused_flag"}) {
		t.Errorf("got %v", got)
	}
}

func TestASubjectInAProtectedFolderMayBeNamed(t *testing.T) {
	rules := project(t, "app")
	var err error
	rules.Protected, err = watch.NewSet([]watch.Path{{Path: rules.Dir}})
	must(t, err)
	for command, want := range map[string]string{
		"python3 bin/collect.py --dry-run now": "original",
		"python3 bin/collect.py new.json":      "names_protected",
		"python3 bin/collect.py state":         "names_protected",
	} {
		if got := verdict(rules.Route(legs.Leg{Argv: strings.Fields(command)})); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

// Whatever surrounds it, a live path set off by spaces is refused, and no text makes the scanner fail.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{"", "-o", `"`, "sh -c '", "$((1/0)) ${a:?} ${x[-9]}", "{1..999999999}", "@", "a=`b \\`c\\``", "<<E\n$(", "file://%"} {
		f.Add(seed, "'")
	}
	rules := project(f, "app")
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + " " + rules.Dir + "/state " + after
		if got := verdict(rules.Route(legs.Leg{Argv: []string{"x", text}})); got != "names_protected" {
			t.Errorf("%q: got %s", text, got)
		}
		_, _ = rules.Route(legs.Leg{Shell: text + " bin/collect.py"})
	})
}
