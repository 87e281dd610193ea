//go:build dist

package main_test

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// asBuilder runs a command in dir with this user's own environment, which has Go's settings.
func (d *desk) asBuilder(dir, program string, args ...string) string {
	d.Helper()
	cmd := exec.CommandContext(d.Context(), program, args...)
	cmd.Dir = dir
	stdout, _ := d.exits(0, cmd)
	return stdout
}

// gatesTheExample runs an installed binary on a copy of the example, far from the checkout.
func (d *desk) gatesTheExample(legate string) {
	d.Helper()
	d.exits(0, d.command("cp", "-R", staged("fixtures/collector"), "."))
	d.env = append(d.env, "COLLECTOR_HOME="+filepath.Join(d.dir, "collector/home"))
	args := []string{"run", "-f", "collector"}
	if _, err := probeFence("landlock"); err != nil {
		args = append(args, "--fence", "none")
	}
	before := d.read("collector/home/data/snapshot.json")
	stdout, _ := d.exits(0, d.command(legate, args...))
	d.has(stdout, "ALL GATES PASS\n")
	d.exits(0, d.command(legate, "verify", "-f", "collector", "legate-report"))
	if d.read("collector/home/data/snapshot.json") != before {
		d.Error("the live snapshot changed")
	}
}

func (d *desk) holds(dir string, names ...string) {
	d.Helper()
	for _, name := range names {
		if d.read(filepath.Join(dir, name)) == "" {
			d.Errorf("%s is empty", name)
		}
	}
}

func TestDistPackages(t *testing.T) {
	need(t, "make", "dpkg-deb", "sha256sum", "tar", "python3")
	d := newDesk(t)
	dist := filepath.Join(d.dir, "dist")
	d.asBuilder("../..", "make", "dist", "VERSION=v1.2.3", "DIST="+dist)

	sums := d.asBuilder(dist, "sha256sum", "--check", "--strict", "checksums.txt")
	files, err := os.ReadDir(dist)
	if d.must(err); len(files) != 7 || strings.Count(sums, ": OK\n") != 6 {
		t.Errorf("want four archives, two packages and their checksums; got %v and:\n%s", files, sums)
	}
	for _, platform := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"} {
		name := "legate_1.2.3_" + platform
		d.exits(0, d.command("tar", "-xzf", "dist/"+name+".tar.gz"))
		d.holds(name, "share/man/man1/legate.1", "share/doc/legate/README.md")
		d.builtFor(platform, name+"/bin/legate")
		d.creditsWhatIsLinked(name+"/share/doc/legate/THIRD-PARTY-NOTICES", name+"/bin/legate")
	}
	for _, arch := range []string{"amd64", "arm64"} {
		deb := "dist/legate_1.2.3_" + arch + ".deb"
		fields, _ := d.exits(0, d.command("dpkg-deb", "--field", deb))
		d.has(fields, "Package: legate\n", "Version: 1.2.3\n", "Architecture: "+arch+"\n", "Maintainer: The legate project\n")
		d.exits(0, d.command("dpkg-deb", "-x", deb, arch))
		d.holds(arch+"/usr/share", "man/man1/legate.1.gz", "bash-completion/completions/legate",
			"zsh/vendor-completions/_legate", "fish/vendor_completions.d/legate.fish", "doc/legate/docs/commands.md")
		d.builtFor("linux_"+arch, arch+"/usr/bin/legate")
		d.creditsWhatIsLinked(arch+"/usr/share/doc/legate/copyright", arch+"/usr/bin/legate")
	}

	legate := filepath.Join(d.dir, runtime.GOARCH, "usr/bin/legate")
	version, _ := d.exits(0, d.command(legate, "version"))
	d.has(version, "legate v1.2.3\n")
	binary, err := elf.Open(legate)
	d.must(err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}
	d.gatesTheExample(legate)
}

func (d *desk) builtFor(platform, binary string) {
	d.Helper()
	info, err := buildinfo.ReadFile(filepath.Join(d.dir, binary))
	d.must(err)
	system, arch, _ := strings.Cut(platform, "_")
	for key, value := range map[string]string{"GOOS": system, "GOARCH": arch, "CGO_ENABLED": "0"} {
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
			d.Errorf("%s was not built with %s=%s", binary, key, value)
		}
	}
}

// creditsWhatIsLinked wants the terms of Go and of each module in the binary, and of none that only the tests use.
func (d *desk) creditsWhatIsLinked(notices, binary string) {
	d.Helper()
	info, err := buildinfo.ReadFile(filepath.Join(d.dir, binary))
	d.must(err)
	text := d.read(notices)
	d.has(text, "== Go "+info.GoVersion+": LICENSE\n\nCopyright", "Redistributions in binary form", "Apache License")
	for _, module := range info.Deps {
		d.has(text, "== "+module.Path+" "+module.Version+": ")
	}
	d.hasNo(text, "github.com/rogpeppe/go-internal")
}

// TestDistFromClone installs the last commit, not the working tree.
func TestDistFromClone(t *testing.T) {
	need(t, "make", "git", "python3")
	d := newDesk(t)
	checkout, err := filepath.Abs("../..")
	d.must(err)
	// The checkout may be another user's, as under sudo.
	d.write("gitconfig", "[safe]\n\tdirectory = *\n")
	d.asBuilder(d.dir, "env", "GIT_CONFIG_GLOBAL="+filepath.Join(d.dir, "gitconfig"), "git", "clone", "--quiet", "file://"+checkout, "clone")
	d.asBuilder(d.dir, "make", "-C", "clone", "install", "PREFIX="+filepath.Join(d.dir, "a prefix"))
	d.must(os.RemoveAll(filepath.Join(d.dir, "clone")))
	d.holds("a prefix/share", "man/man1/legate.1", "bash-completion/completions/legate")
	d.gatesTheExample(filepath.Join(d.dir, "a prefix/bin/legate"))
}
