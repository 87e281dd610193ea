package main_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/reports"
)

// A debianJob is an installed program, pointed at the scratch folder $S by its own options.
type debianJob struct {
	program, needs string
	prepare        string // shell text, run in $S
	args           string
	// bug is a piece of the program and what takes its place.
	bug [2]string
}

func debianJobs() []debianJob {
	const (
		certificate = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout /dev/null -out "
		shells      = "mkdir -p etc var/lib usr/share/debianutils; echo /bin/old >etc/shells; echo /bin/sh >usr/share/debianutils/shells"
	)
	return []debianJob{{
		program: "savelog", prepare: "echo new >app.log; echo old >app.log.0", args: "-t -c 3 $S/app.log",
		bug: [2]string{`if [ -f "$newname.0" ]; then`, "if false; then"},
	}, {
		program: "logrotate", args: "--force --state $S/status $S/rotate.conf",
		prepare: `mkdir logs; echo new >logs/app.log; echo old | gzip >logs/app.log.1.gz; printf '%s {\nrotate 3\ncompress\ncreate\n}\n' "$S/logs/app.log" >rotate.conf`,
		bug:     [2]string{"\x00rename\x00", "\x00access\x00"},
	}, {
		program: "rsnapshot", needs: "rsync", args: "-c $S/snap.conf daily",
		prepare: `mkdir source snaps; echo one >source/file
			printf '%s\t%s\n' config_version 1.2 snapshot_root "$S/snaps/" cmd_rsync "$(command -v rsync)" lockfile "$S/snap.pid" logfile "$S/snap.log" >snap.conf
			printf 'rsync_long_args\t--delete\nretain\tdaily\t3\nbackup\t%s/source/\thost/\n' "$S" >>snap.conf
			rsnapshot -c "$S/snap.conf" daily; echo longer >source/file`,
		bug: [2]string{"sub rotate_lowest_snapshots {", "sub rotate_lowest_snapshots { return;"},
	}, {
		program: "etckeeper", needs: "git", args: "commit -d $S/etc nightly",
		prepare: `cp -r "$(dirname "$(readlink -f "$(command -v etckeeper)")")/../../etc/etckeeper" "$ETCKEEPER_CONF_DIR"
			printf 'export %s=test\n' SUDO_USER GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL >>"$ETCKEEPER_CONF_DIR/etckeeper.conf"
			git init -q etc; echo one >etc/hosts; etckeeper commit -d "$S/etc" first; echo two >>etc/hosts`,
		bug: [2]string{`"$script" "$@"`, `case $script in *vcs-commit) ;; *) "$script" "$@" ;; esac`},
	}, {
		program: "update-ca-certificates", needs: "openssl",
		prepare: "mkdir certs share local hooks; echo site.crt >certs.conf; " + certificate + "share/site.crt",
		args:    "--certsconf $S/certs.conf --certsdir $S/share --localcertsdir $S/local --etccertsdir $S/certs --hooksdir $S/hooks",
		bug:     [2]string{`mv -f "$TEMPBUNDLE" "$CERTBUNDLE"`, ":"},
	}, {
		program: "update-shells", prepare: `grep -q DPKG_ROOT "$(command -v update-shells)"; ` + shells,
		bug: [2]string{`mv "$NEW_STATE_FILE" "$STATE_FILE"`, `rm "$NEW_STATE_FILE"; : >"$STATE_FILE"`},
	}, {
		program: "add-shell", prepare: `grep -q DPKG_ROOT "$(command -v add-shell)"; ` + shells, args: "/opt/new",
		bug: [2]string{`echo "$j" >> "$tmpfile"`, `: >|"$tmpfile"`},
	}, {
		program: "gzexe", prepare: "echo 'echo hello' >tool; chmod +x tool", args: "$S/tool",
		bug: [2]string{`ln -f "$file" "$file~"`, ":"},
	}, {
		program: "c_rehash", needs: "openssl", prepare: "mkdir certs; " + certificate + "certs/site.pem", args: "$S/certs",
		bug: [2]string{"link_hash_cert($fname) if ($cert);", ""},
	}, {
		program: "update-locale", prepare: "echo LANG=POSIX >locale", args: "--no-checks --locale-file=$S/locale LANG=C",
		bug: [2]string{"print OUT $content;", ""},
	}, {
		program: "py3compile", prepare: "mkdir lib; echo 'x = 1' >lib/module.py", args: "$S/lib",
		bug: [2]string{"pipe.send(fn)", "pass"},
	}, {
		program: "py3clean", prepare: "mkdir lib; echo 'x = 1' >lib/module.py; python3 -m compileall -q lib", args: "$S/lib",
		bug: [2]string{"d.send(filename)", "pass"},
	}}
}

// Each program gets a draft that passes unedited, that lists the effects of a bare run, and that goes red on a bug.
// An ordinary user runs them, so that a wrong option could not harm the machine.
func TestInitOnDebianPrograms(t *testing.T) {
	t.Parallel()
	for _, job := range debianJobs() {
		t.Run(job.program, func(t *testing.T) {
			t.Parallel()
			need(t, append(strings.Fields(job.needs), "shadow", job.program)...)
			asUser(t, "ordinary", job.check)
		})
	}
}

func (job debianJob) check(t *testing.T) {
	root, env := privateFolders(t)
	live := filepath.Join(root, "live")
	d := &desk{T: t, dir: filepath.Join(root, "work"), env: append(env, "S="+live, "DPKG_ROOT="+live, "ETCKEEPER_CONF_DIR="+root+"/conf")}
	d.must(os.Mkdir(d.dir, 0o755))
	d.exits(0, d.command("sh", "-ec", `mkdir "$S"; cd "$S"; `+job.prepare))
	path, _ := d.exits(0, d.command("sh", "-c", `command -v "$0"`, job.program))
	path, args := strings.TrimSpace(path), strings.Fields(strings.ReplaceAll(job.args, "$S", live))
	before := d.contents(live)

	said, _ := d.legate(0, append([]string{"init", job.program, "--"}, args...)...)
	t.Log(said, d.read("legate.yaml"))
	d.has(said, "the gate passed")
	d.legate(0, "run")
	report, err := reports.Read(filepath.Join(d.dir, "legate-report"))
	d.must(err)

	// A copy passes as it is, so that it is the bug which turns the gate red.
	program, err := os.ReadFile(path)
	d.must(err)
	broken := strings.Replace(string(program), job.bug[0], job.bug[1], 1)
	for code, text := range []string{string(program), broken} {
		d.must(os.WriteFile(filepath.Join(d.dir, job.program), []byte(text), 0o755))
		d.legate(code, "run", "--strict=false", "--only", "a real run works", "--subject", job.program)
	}

	if diff := cmp.Diff(before, d.contents(live)); diff != "" {
		t.Fatalf("the live files changed:\n%s", diff)
	}
	d.exits(0, d.command(path, args...))
	var listed []string
	for _, e := range report.Legs[len(report.Legs)-1].Effects {
		if e.Change != reports.ChangeMetadata {
			listed = append(listed, string(e.Change)+" "+e.Target)
		}
	}
	bare := changesBetween(before, d.contents(live))
	if diff := cmp.Diff(withoutDigests(bare), withoutDigests(listed)); diff != "" || len(bare) == 0 {
		t.Errorf("the effects are not those of a bare run (-bare +gate):\n%s", diff)
	}
}

// contents returns what each file below root holds, where each link leads, and which folders there are.
func (d *desk) contents(root string) map[string]string {
	all := map[string]string{}
	d.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		switch {
		case err != nil || entry.IsDir():
			all[path] = "a folder"
		case entry.Type() == fs.ModeSymlink:
			all[path], err = os.Readlink(path)
		default:
			data, err = os.ReadFile(path)
			all[path] = string(data)
		}
		return err
	}))
	return all
}

// changesBetween lists changes as a report does, where a folder that came or went stands for what it holds.
func changesBetween(before, after map[string]string) (changes []string) {
	either := maps.Clone(before)
	maps.Copy(either, after)
	for path := range either {
		was, existed := before[path]
		now, exists := after[path]
		switch folder := filepath.Dir(path); {
		case !existed && before[folder] != "":
			changes = append(changes, "created "+path)
		case !exists && after[folder] != "":
			changes = append(changes, "deleted "+path)
		case existed && exists && was != now:
			changes = append(changes, "modified "+path)
		}
	}
	return changes
}

// withoutDigests sorts changes, and drops the names of git's objects, which follow the clock.
func withoutDigests(changes []string) (plain []string) {
	for _, change := range changes {
		plain = append(plain, regexp.MustCompile(`/\.git/objects/.*`).ReplaceAllString(change, "/.git/objects"))
	}
	return slices.Compact(slices.Sorted(slices.Values(plain)))
}
