package javascript

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

const writesState = `const STATE = process.env.LIVE + "/state"; require("fs").writeFileSync(STATE, "new")`

func TestJavaScriptCases(t *testing.T) { runCases(t, "testdata/conformance.txtar") }

func TestTypeScriptCases(t *testing.T) {
	if _, exit := newWorld(t).run([]string{"node", "-e", "process.exit(process.features.typescript ? 0 : 1)"}); exit != 0 {
		lacks(t, "a node that runs TypeScript (22.18 or later)")
	}
	runCases(t, "testdata/typescript.txtar")
}

func runCases(t *testing.T, archive string) {
	cases, err := txtar.ParseFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases.Files {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			source := w.source(path.Base(c.Name), string(c.Data))
			if path.Dir(c.Name) == "forms" {
				w.wantHarmPrevented(source)
				return
			}
			problems := w.rewrite(source)[0].Problems
			before, _, refused := strings.Cut(string(c.Data), "HERE")
			reason, line := lang.SyntaxError, strings.Count(before, "\n") // the last line
			if refused {
				reason, line = lang.Unrewritable, line+1
			}
			if len(problems) != 1 || problems[0].Reason != reason || problems[0].Line != line {
				t.Fatalf("got %+v, want %s on line %d", problems, reason, line)
			}
		})
	}
}

// wantHarmPrevented shows that the original writes the live path and the copy does not.
func (w world) wantHarmPrevented(source lang.Source) {
	w.Helper()
	w.install(source)
	w.wantRedirected(w.rt.Copy(source.Name))
	if output, _ := w.run([]string{"node", source.Path}); contents(w.live+"/state") != "new" {
		w.Fatalf("the original is harmless: %s", output)
	}
}

func TestEncodings(t *testing.T) {
	for name, text := range map[string]string{
		"CRLF":    "#!/usr/bin/env node\r\n// comment\r\n" + strings.ReplaceAll(writesState, "; ", "\r\n") + "\r\n",
		"BOM":     "\uFEFF" + writesState,
		"Latin-1": "// caf\xe9\nconst a = 'd\xe9j\xe0', b = /\xe2/; " + writesState + " // \xe9",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.wantHarmPrevented(w.source("job.js", text))
		})
	}
}

func TestCopyRunsFromAnywhere(t *testing.T) {
	w := newWorld(t)
	source := w.source("job.js", writesState)
	w.install(source)
	w.write(source.Path, contents(w.rt.Copy("job.js")))
	w.wantRedirected(source.Path)
	if got, want := contents(w.rt.Evidence), "b0\x00\x00"+w.live+"/state\x00"; got != want {
		t.Errorf("evidence %q, want %q", got, want)
	}
}

func TestNoShimOrNoEvidenceEndsTheProcess(t *testing.T) {
	for _, broken := range []string{shimFile, "evidence"} {
		w := newWorld(t)
		w.install(w.source("job.js", `
			process.on("exit", () => { process.exitCode = 0 });
			let STATE = ""
			try { STATE += process.env.LIVE + "/state" } catch {}
			require("fs").writeFileSync(STATE, "new")`))
		_ = os.Remove(w.rt.Home + "/" + broken)
		w.write(w.rt.Home+"/"+broken+"/now-a-folder", "")
		output, exit := w.run([]string{"node", w.rt.Copy("job.js")})
		if exit != lang.ExitLost || !strings.HasPrefix(output, "legate:") || contents(w.live+"/state") != "absent" {
			t.Errorf("without %s: exit %d, %s", broken, exit, output)
		}
	}
}

func TestShimAgreesWithTheReference(t *testing.T) {
	w := newWorld(t)
	state, dest := w.live+"/state", w.rt.Targets[0].Dest
	values := []string{
		"", state, state + "/", state + "/a/é", state + "2", state + "/../state//a", "/", "relative", "state/a", "~/state/b", "~x",
		dest, dest + "/a/../b", w.rt.Dir + "/tmp/a", w.rt.Mirror + "/other", w.rt.Mirror + state + "/c/",
	}
	input, _ := json.Marshal(values)
	w.install(w.source("job.js", `process.chdir(process.env.LIVE); let STATE
		const same = [null, undefined, false, 7, [], new URL("https://example.com")].every(v => (STATE = v) === v)
		console.log(JSON.stringify(same && JSON.parse(process.argv[2]).map(v => STATE = v)))`))
	output, _ := w.run([]string{"node", w.rt.Copy("job.js"), string(input)}, "HOME="+w.live)
	var got []string
	if err := json.Unmarshal([]byte(output), &got); err != nil {
		t.Fatal(output)
	}
	for i, value := range values {
		if want := w.rt.Redirect(0, value, w.live, w.live); got[i] != want {
			t.Errorf("%q became %q, want %q", value, got[i], want)
		}
	}
	evidence := contents(w.rt.Evidence)
	if !strings.Contains(evidence, "x0\x00\x00Number\x00") || strings.Count(evidence, "b0\x00\x00\x00") != 1 {
		t.Errorf("evidence %q lacks the number, or one record of an empty value", evidence)
	}
}

func TestPackagesResolveAsForTheOriginal(t *testing.T) {
	for name, text := range map[string]string{
		"job.cjs": `require("fs").writeFileSync(require("#paths").STATE, require("word"))`,
		"job.mjs": `import fs from "fs"; import word from "word"; import paths from "#paths"; fs.writeFileSync(paths.STATE, word)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.write(path.Dir(w.rt.Root)+"/package.json", `{"imports": {"#paths": "./bin/paths.js"}}`)
			w.write(path.Dir(w.rt.Root)+"/node_modules/word/index.js", `module.exports = "new"`)
			w.install(w.source(name, text), w.source("paths.js", `exports.STATE = process.env.LIVE + "/state"`))
			if _, exit := w.run([]string{"node", w.rt.Copy(name)}); exit == 0 {
				t.Fatal("the copy finds its packages unaided")
			}
			env := language{}.Env(w.rt, false, func(string) string { return "--no-warnings" })
			if !strings.HasSuffix(env[0], " --no-warnings") {
				t.Errorf("the leg's own options are lost: %s", env)
			}
			w.wantRedirected(w.rt.Copy(name), env...)
			if output, _ := w.run([]string{"node", w.rt.Root + "/" + name}, env...); contents(w.live+"/state") != "new" {
				t.Errorf("the original no longer uses its own helper: %s", output)
			}
		})
	}
}

func TestImportLeg(t *testing.T) {
	const commonJS = `exports.STATE = "@LIVE@/state"; if (require.main === module || !module.parent || process.argv.length > 2) throw "main ran"`
	const module = `export const STATE = await "@LIVE@/state"; export function then() {}
		if (import.meta.main || process.argv[1] === import.meta.filename) throw "main ran"`
	const redirected = `await 0; assert.match(subject.STATE, /sand box/) // comment`
	for _, c := range []struct {
		name, file, text, code string
		passes, loads          bool
	}{
		{"CommonJS", "job.js", commonJS, redirected, true, true},
		{"ES module", "job.mjs", module, redirected, true, true},
		{"no extension", "job", commonJS, `const assert = require("assert"); ` + redirected, true, true},
		{"no code", "job.js", commonJS, "", true, true},
		{"false assertion", "job.js", `process.on("unhandledRejection", () => {})`, "assert(false)", false, true},
		{"throws", "job.js", `throw 1`, "", false, false},
		{"exits while loading", "job.js", `process.exit(0)`, "", false, false},
		{"exits before the check", "job.js", `exports.main = () => process.exit(0)`, "subject.main(); assert(false)", false, true},
		{"never finishes", "job.js", commonJS, "await new Promise(() => {})", false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			source, proof := w.source(c.file, c.text), w.rt.Home+"/loaded"
			w.install(source)
			output, exit := w.run(append(New().Loader(w.rt, source), c.code), "LEGATE_LOADED="+proof)
			if loaded := contents(proof) != "absent"; (exit == 0) != c.passes || loaded != c.loads {
				t.Errorf("exit %d, loaded %v: %s", exit, loaded, output)
			}
		})
	}
}

func TestSyntaxCheckRunsNothing(t *testing.T) {
	w := newWorld(t)
	results := w.rewrite(w.source("a.js", writesState), w.source("b.mjs", `import fs from "fs"; fs.writeFileSync("@LIVE@/state", "")`))
	if len(results[0].Sites) != 1 || len(results[1].Sites) != 1 || contents(w.live+"/state") != "absent" {
		t.Errorf("live path %q after %+v", contents(w.live+"/state"), results)
	}
}

func TestUnreadSyntaxIsRefusedOnlyWhereItMatters(t *testing.T) {
	w := newWorld(t)
	const rare = "\nfor (var i = 0 in {}); " // legal only outside strict mode
	results := w.rewrite(w.source("a.js", rare+writesState), w.source("b.js", rare))
	if p := results[0].Problems; len(p) != 1 || p[0].Reason != lang.Unrewritable || p[0].Line != 2 || len(results[1].Problems) != 0 {
		t.Errorf("got %+v", results)
	}
}

func TestEnumsStayConstant(t *testing.T) {
	rt := testRuntime()
	const text = "const enum P { STATE = '/live/state', B = `/live/state/${STATE}`, C = 1 }; enum Q { STATE = 'label' }"
	result := read(lang.Source{Name: "a.ts", Data: []byte(text)}).plan(rt)
	want := strings.ReplaceAll(text, "/live/state", rt.Targets[0].Dest)
	if got := edited(t, []byte(text), result, rt); !strings.HasPrefix(got, want) || len(result.Problems) > 0 {
		t.Errorf("got %s, %+v", got, result.Problems)
	}
}

func TestSurvey(t *testing.T) {
	got, err := New().Survey(t.Context(), lang.Source{Name: "job.ts", Path: "/app/bin/job.ts", Data: []byte(`import { log } from "./lib/log.js"
		const { DEBUG } = process.env, URL_BASE = "https://example.com/a", COUNT = 3
		const ROOT = process.env.APP_HOME ?? path.join(os.homedir(), ".app")
		const STATE: string = path.join(ROOT, "data", "state.json")
		const HERE = path.dirname(fileURLToPath(import.meta.url))
		const CACHE = new URL("../cache/$1", import.meta.url)
		const LOCK = ` + "`${process.env['RUN']!}/job.lock`" + ` as string
		const OUT_FILE = choose()
		program.option("-n, --dry-run"); parseArgs({ options: { "no-act": { type: "boolean" } } })
		fs.renameSync(temporary(1, 2), STATE); fs.readFileSync(CACHE); require("./util")`)}, nil)
	want := []lang.Candidate{
		{Name: "ROOT", Line: 3, Value: "${APP_HOME:-${HOME}/.app}"},
		{Name: "STATE", Line: 4, Value: "${APP_HOME:-${HOME}/.app}/data/state.json", DerivedFrom: "ROOT", Written: true},
		{Name: "HERE", Line: 5, Value: "/app/bin"},
		{Name: "CACHE", Line: 6, Value: "/app/cache/$$1"},
		{Name: "LOCK", Line: 7, Value: "${RUN}/job.lock"},
		{Name: "OUT_FILE", Line: 8},
	}
	if err != nil || !slices.Equal(got.Constants, want) {
		t.Errorf("constants (%v):\n got %+v\nwant %+v", err, got.Constants, want)
	}
	if !slices.Equal(got.Env, []string{"APP_HOME", "RUN", "DEBUG"}) || !slices.Equal(got.Options, []string{"-n", "--dry-run", "--no-act"}) ||
		!slices.Contains(got.Helpers, "lib/log.ts") || !slices.Contains(got.Helpers, "util/index.js") {
		t.Errorf("got %+v", got)
	}
}
