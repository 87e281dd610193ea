package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// describe spells a job or an error on one line, so that a case can name the parts that it is about.
func describe(j Job, err error) string {
	if err == nil {
		err = j.ArgsErr
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprintf("run=%q user=%s; dir=%s; stdin=%q A=%q notes=%q", append(append(j.Interpreter, j.Script), j.Args...), j.User, j.Dir, j.Stdin, j.Getenv("A"), j.Notes)
}

type readCase struct{ file, text, script, want string }

func checkAll(t *testing.T, read func(path, script string) (Job, error), cases []readCase) {
	t.Setenv("HOME", "/home/ops")
	for _, c := range cases {
		dir := t.TempDir()
		path := filepath.Join(dir, c.file)
		for name, text := range map[string]string{
			path: strings.ReplaceAll(c.text, "DIR", dir), dir + "/vars": "# options\nA=\"from file\"\n", dir + "/over.service.d/x.conf": "[Service]\nExecStart=\nExecStart=/new\n",
		} {
			if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
				t.Fatal(err)
			} else if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got := describe(read(path, c.script))
		for want := range strings.SplitSeq(c.want, " & ") {
			if !strings.Contains(got, want) {
				t.Errorf("%q\n got %s\nwant %s", c.text, got, want)
			}
		}
	}
}

func TestCron(t *testing.T) {
	const two = "@daily /a.sh --key=x\n@hourly /opt/b.sh 1\n"
	checkAll(t, Cron, []readCase{
		{"tab", "\ufeffA = 'x y'\r\n# note\r\n*/5 1-3 * jan mon /job \"$A\" ~/x\r\nA=later\r\n", "", `run=["/job" "x y" "/home/ops/x"] user=; dir=/home/ops; & A="x y"`},
		{"cron.d/job", "0 0 * * *\tsync\t/job", "", `run=["/job"] user=sync;`},
		{"copy", "@daily nobody-here cd /srv && ./job >>log 2>&1", "", `run=["/srv/job"] user=nobody-here; dir=/srv; & redirections & no user`},
		{"tab", "@daily cd /srv && A=1 python3 -u job.py x | logger", "", `run=["python3" "-u" "/srv/job.py" "x"] user=; & A="1" & pipe`},
		{"tab", `@daily /job 50\% %one%two`, "", `run=["/job" "50%"] & stdin="one\ntwo\n"`},
		{"tab", "@daily flock -w 5 /l nice -n 5 ionice -c3 env A=2 timeout 1h /job -n", "", `run=["/job" "-n"] & A="2" & flock`},
		{"tab", "@daily /usr/bin/flock -n /l -c 'cd /srv; bash -e job.sh'", "", `run=["bash" "-e" "/srv/job.sh"]`},
		{"tab", "@daily test -x /job && { sleep 5; /job; } || echo failed", "", `run=["/job"]`},
		{"tab", `@daily /job >/log/$(date +\%F)`, "", `run=["/job"]`},
		{"tab", `@daily /job $(date +\%F)`, "", "error: & tab:1: an argument is only known"},
		{"tab", "@daily /job <(date)", "", "error: & tab:1: an argument is only known"},
		{"tab", "@daily A=<(date) /job", "", `run=["/job"] & A is left out`},
		{"tab", "@daily $(which job) x", "", "error: & tab:1: the command is only known"},
		{"tab", "@daily /job $RANDOM ${B:-b}", "", `run=["/job" "b"] & notes=["$RANDOM is not set by the job's file, so it is taken to be empty"]`},
		{"tab", "@daily /usr/bin/time -o /l -v /job", "", `run=["/job"] & time, which starts`},
		{"tab", "@daily mkdir -p /x && /job || /alert", "", `run=["/job"] & and not /alert & mkdir`},
		{"tab", "@daily mkdir /x", "", `mkdir" "/x"]`},
		{"tab", "@daily bash -euo pipefail -c '/job a'", "", `run=["/job" "a"]`},
		{"tab", "@daily bash -c -e -- '/job a'", "", `run=["/job" "a"]`},
		{"tab", `@daily sh -c 'exec "$0" "$@" $2' /job 'a b' c`, "", `run=["/job" "a b" "c" "c"] & notes=[]`},
		{"tab", "@daily bash --norc +x -o pipefail /job -c", "", `run=["bash" "--norc" "+x" "-o" "pipefail" "/job" "-c"]`},
		{"tab", "@daily cd /srv; python3 -W ignore -Xdev job.py", "", `run=["python3" "-W" "ignore" "-Xdev" "/srv/job.py"]`},
		{"tab", "@daily cd /srv; perl -I lib -MEncode job.pl", "", `run=["perl" "-I" "lib" "-MEncode" "/srv/job.pl"]`},
		{"tab", "@daily cd /srv; node --require env job.js", "", `run=["node" "--require" "env" "/srv/job.js"]`},
		{"tab", "@daily /venv/python -um job x", "", `run=["/venv/python" "-um" "job" "x"]`},
		{"tab", "@daily /bin/bash -o", "", `run=["/bin/bash" "-o"]`},
		{"tab", two, "", "error: & has 2 jobs: /a.sh ( & /opt/b.sh ( & tab:2)"},
		{"tab", two, "bin/b.sh", `run=["/opt/b.sh" "1"]`},
		{"tab", two, "c.sh", "error: no job of"},
		{"tab", "# nothing\n", "", "has no job"},
		{"tab", "\n* * /job\n", "", "tab:2: this is no line of a crontab"},
		{"tab", "@daily /job 'open\n", "", "tab:1: the command is not shell text"},
	})
}

func TestUnit(t *testing.T) {
	const head = "[Unit]\nDescription=x\n[Service]\n"
	checkAll(t, Unit, []readCase{
		{"a.service", "\ufeff[Service]\r\nUser=root\r\nWorkingDirectory=-/srv\r\nExecStart=/job \\\r\n# why\r\n  'a b' c\\sd \\x41 100%% $$x", "", `run=["/job" "a b" "c d" "A" "100%" "$x"] user=root; dir=/srv;`},
		{"a.service", head + "Environment=\"A=x y\" B=z\nExecStart=-/job $A ${A} -${B} $NONE\n", "", `run=["/job" "x" "y" "x y" "-z"] user=; dir=/; & prefix -`},
		{"a.service", head + "EnvironmentFile=DIR/vars\nEnvironmentFile=-/absent\nEnvironment=A=loses\nExecStart=/job ${A}\n", "", `run=["/job" "from file"]`},
		{"a.service", head + "DynamicUser=yes\nProtectSystem=strict\nExecStartPre=/pre\nExecStart=/job\n", "", "DynamicUser, ExecStartPre, ProtectSystem"},
		{"a.service", head + "ExecStart=/bin/sh -ec 'cd /srv && exec ./job'\n", "", `run=["/srv/job"]`},
		{"a.service", head + "ExecStart=/venv/bin/python3.11 /job.py\n", "", `run=["/venv/bin/python3.11" "/job.py"]`},
		{"a.service", head + "ExecStart=/one\nExecStart=/two\n", "two", `run=["/two"] & has 2 commands`},
		{"a@.service", head + "User=%i\nExecStart=/job %i\n", "", `run=["/job" "%i"] user=; & specifier %i is not honoured`},
		{"a@b-c.service", head + "ExecStart=/job %i %I\n", "", `run=["/job" "b-c" "b/c"]`},
		{"over.service", head + "ExecStart=/old\n", "", `run=["/new"]`},
		{"a.timer", "[Timer]\nOnCalendar=daily\n", "", "has no ExecStart"},
		{"a.service", head + "ExecStart=/job\n", "other", "does not start other"},
	})
}

// No unit of this machine makes the reader panic, or gives a job with no script.
func TestUnitsThatOthersWrote(t *testing.T) {
	paths, _ := filepath.Glob("/lib/systemd/system/*.service")
	if len(paths) == 0 {
		t.Skip("this machine has no units")
	}
	for _, path := range paths {
		j, err := Unit(path, "")
		if t.Log(filepath.Base(path), describe(j, err)); err == nil && j.Script == "" {
			t.Errorf("%s has a job with no script", path)
		}
	}
}
