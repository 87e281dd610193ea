package manifest

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
)

func withRoute(reply string) string { return withTop("http:\n  GET https://a.test/: " + reply) }

var worldMistakesOfShape = []mistake{
	{withTop("strict: very"), "strict takes true or false"},
	{withTop("state: [{log: true}]"), `a state entry has no "path"`},
	{withTop("state: [{path: /x, logs: true}]"), `did you mean "log"?`},
	{"subject: s\nstate: []\n" + oneLeg, "protects nothing"},
	{withTop("user: [a]"), "user takes text"},
	{withTop("limits: {memory: lots}"), "3:18: memory takes a size above zero"},
	{withTop("limits: {memory: 512}"), "would be 512 bytes"},
	{withTop("limits: {disk: '1,5G'}"), "disk takes a size"},
	{withTop("limits: {disk: -1G}"), "disk takes a size"},
	{withTop("limits: {processes: 0}"), "1 or more"},
	{withTop("limits: {pids: 5}"), `did you mean "processes"?`},
	{withTop("setup: [a, b]"), "write `setup: |`"},
	{withTop("services: {db: postgres}"), "write {run: COMMAND"},
	{withTop("services: {db: {ready: x}}"), "has no command"},
	{withTop("services: {db: {run: x, shell: y}}"), "both run and shell"},
	{withTop("services: {a/b: {run: x}}"), "name of a service"},
	{withTop("services: {db: {run: x, timeout: 0}}"), "above zero"},
	{withTop("stubs: {a: []}"), "empty list"},
	{withTop("stubs: {a: [{args: [x]}]}"), "args takes text"},
	{withTop("http: {https://a.test/: {}}"), "a method and a URL"},
	{withRoute("[]"), "empty list"},
	{withRoute("200"), "takes a mapping"},
	{withRoute("{status: 99}"), "from 200 to 599"},
	{withRoute("{code: 500}"), `did you mean "status"?`},
	{withRoute("{body: a, json: b}"), "both body and json"},
	{withRoute("{real: true, status: 500}"), "status would never be used"},
	{withRoute("{delay: soon}"), "delay takes a time"},
	{withLeg("{run: x, linger: -1}"), "linger takes a time"},
	{withExpect("{inputs: {}}"), "inputs checks nothing"},
	{withExpect("{files: {a*: {count: -1}}}"), "0 or more"},
	{withExpect(`{files: {a: {link: ""}}}`), "link is empty"},
	{withExpect("{files: {a: {exists: false, link: b}}}"), "nothing else to check"},
	{withExpect("{stdout: {changed: true}}"), "under `files`"},
}

var worldMistakes = []mistake{
	{withTop("state: [{path: /x/*, seed: s}]"), "a glob cannot have a seed"},
	{withTop("state: $SANDBOX/x"), "depends on $SANDBOX"},
	{withTop("user: app:staff"), "cannot be a user"},
	{withTop("user: $EMPTY"), "expands to nothing"},
	{withTop("env_file: -/etc/default/app"), "starts with a -"},
	{withTop("limits: {disk: 99EiB}"), "disk takes a size"},
	{withTop("services: {db: {run: x $NOPE}}"), "3:22: the variable $NOPE"},
	{withTop("services: {db: {run: x, ready: y $NOPE}}"), "3:32: the variable $NOPE"},
	{withTop("stubs: {a: [{}, {args: x}]}"), "3:17: this rule would never answer"},
	{withTop("stubs: {a: {args: $NOPE}}\nuser: u"), "3:19: the variable $NOPE"},
	{withLeg("{run: x $NOPE, user: u}"), "4:9: the variable $NOPE"},
	{withLeg("{run: x, stubs: {a: {args: $NOPE}}, user: u}"), "4:30: the variable $NOPE"},
	{withTop("http: {GET a.test/x: {}}"), "does not start with http://"},
	{withTop("http: {GET https://a.test/a b: {}}"), "holds a space"},
	{withTop("http: {GET https://a.test/#top: {}}"), "fragment"},
	{withTop("http: {GET $NOPE/x: {}}"), "3:8: the variable $NOPE"},
	{withTop("http: {GET http://a/: {}, get http://a/: {}}"), "is repeated"},
	{withRoute("{status: 204, body: x}"), "has no body"},
	{withRoute("{headers: {a b: c}}"), "name of a header"},
	{withRoute(`{headers: {A: "b\r\nC: d"}}`), "line break"},
	{withRoute("{file: $SANDBOX/x}"), "depends on $SANDBOX"},
	{withExpect("{requests: {empty: true}}"), "5:12: requests are recorded only where `http` is set"},
	{withExpect("{inputs: {mail: {empty: true}}}"), `"mail" is not a stub`},
	{withExpect("{inputs: {GET http://a/x: {empty: true}}}") + "http: {GET http://a/*: {}}", `did you mean "GET http://a/*"?`},
	{withLeg("{run: a, stubs: {x: }}\n- {run: b, expect: {calls: {x: {empty: true}}}}"), `5:29: "x" is not a stub`},
	{withExpect("{files: {a: {count: 7}}}"), "end the path with /*"},
	{withExpect("{files: {a*: {count: 0, empty: true}}}"), "nothing else to check"},
}

func TestWorld(t *testing.T) {
	m := mustParse(t, readFile(t, "testdata/world.yaml"))
	vars := testVars(m)
	same(t, true, m.Strict)
	same(t, []State{
		{Protect: Protect{Path: "/var/lib/app", Line: 5}},
		{Protect: Protect{Path: "/var/log/app.log*", Glob: true, Busy: true, Line: 6}, Log: true},
		{Protect: Protect{Path: "/srv/backups", Except: []string{"*.tmp"}, StampsOnly: true, Line: 7}, SeedPath: "/proj/test/backups"},
	}, m.State)
	same(t, []string{"/etc/default/app", "/proj/local.env"}, m.EnvFiles)
	same(t, []string{"/proj/test/backups", "/proj/test/reply.txt"}, m.Seeds())
	same(t, []string{}, m.Warnings)

	systemctl := Stub{Name: "systemctl", Rules: []StubRule{{Args: new("is-active *"), Stdout: "inactive\n", Exit: 3}, {}}}
	items := Route{Name: "GET $API/v1/items*", Method: "GET", URL: "https://api.example.com/v1/items*", Replies: []Reply{
		{Status: 503, Delay: 1500 * time.Millisecond},
		{Status: 200, Body: `{"z":[1.10,"<a>"],"a":null}`, Headers: []Var{{"Content-Type", "application/json"}}},
	}}
	hook := Route{Name: "POST https://hooks.example.com/**", Method: "POST", URL: "https://hooks.example.com/**", Replies: []Reply{{Status: 200}}}
	feed := Route{Name: "GET https://example.org/feed.xml", Method: "GET", URL: "https://example.org/feed.xml", Replies: []Reply{{Status: 200, Real: true}}}
	world := World{
		User: "app", Limits: Limits{Memory: 512 << 20, Processes: 200, Disk: 1.5e9},
		Stubs: []Stub{systemctl, {Name: "mail", Rules: []StubRule{{Args: new(`-f /srv/\[x\]\* /box/*`)}}}},
		HTTP:  true, Routes: []Route{items, hook, feed},
	}
	same(t, world, m.Expand(vars), ignoreLines)

	env := []Var{{"API", "https://api.example.com"}}
	brief := cmpopts.IgnoreFields(Leg{}, "World", "Expect", "Linger", "ShellVars")
	same(t, Leg{Name: "setup", Kind: Shell, Shell: "touch -d '40 days ago' /srv/backups/old.tar", Env: env, Dir: "/proj", Timeout: defaultTimeout, Line: 12},
		m.Setup.Expand(vars), brief)
	db, web := m.Services[0], m.Services[1]
	same(t, Leg{Name: "service db ready", Kind: Run, Argv: []string{"pg_isready", "-h", "/box"}, Env: append(env, Var{"PGTZ", "UTC"}), Dir: "/box", Timeout: 5 * time.Second, Line: 14},
		db.Ready.Expand(vars), brief)
	same(t, []string{"postgres", "-D", "/box/pg"}, db.Run.Expand(vars).Argv)
	same(t, world, db.Run.Expand(vars).World, ignoreLines)
	same(t, []any{"cd www && serve", "test -S a && test -S b", 30 * time.Second}, []any{web.Run.Shell, web.Ready.Shell, web.Timeout})

	first, second := m.Legs[0].Expand(vars), m.Legs[1].Expand(vars)
	world.Limits.Processes = 50
	same(t, world, first.World, ignoreLines)
	same(t, []time.Duration{0, 5 * time.Second}, []time.Duration{first.Linger, second.Linger})
	hook.Replies = []Reply{{Status: 200, File: "/proj/test/reply.txt", Headers: []Var{{"Set-Cookie", "a=1"}, {"Set-Cookie", "b=2"}}}}
	seven := Route{Name: "GET $API/v1/items/7", Method: "GET", URL: "https://api.example.com/v1/items/7", Replies: []Reply{{Status: 200, Body: "seven"}}}
	same(t, World{
		User: "1001", Limits: Limits{Memory: 1e9, Processes: 50, Disk: 1.5e9},
		Stubs: []Stub{{Name: "pg_dump", Rules: []StubRule{{Exit: 1}}}, systemctl, {Name: "mail", Rules: []StubRule{{}}}},
		HTTP:  true, Routes: []Route{seven, items, hook, feed},
	}, second.World, ignoreLines)
	same(t, Expect{
		Exit:     []int{0},
		Calls:    []CallCheck{{Stub: "pg_dump", Matcher: &Matcher{Empty: new(false)}}},
		Requests: &Matcher{Contains: []string{"GET https://api.example.com/v1"}},
		Inputs: []InputCheck{
			{Name: "mail", Matcher: &Matcher{Contains: []string{"rotated"}}},
			{Name: hook.Name, Route: true, Matcher: &Matcher{JSON: map[string]any{"ok": true}, HasJSON: true}},
		},
		Files: []FileCheck{
			{Path: "/srv/backups/*.tar", Glob: true, Matcher: &Matcher{Count: new(7)}},
			{Path: "/srv/current", Matcher: &Matcher{Link: new("/box/2")}},
			{Path: "/var/lib/app/index", Matcher: &Matcher{Changed: new(true), Exists: new(false)}},
		},
	}, second.Expect, ignoreLines)
}

func TestEmptyHTTPIsSet(t *testing.T) {
	same(t, true, mustParse(t, withTop("http: {}")).Legs[0].HTTP)
	same(t, false, mustParse(t, withTop("http:")).Legs[0].HTTP)
}
