package rewrite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const collector = "STATE = '@LIVE@/state'\nif __name__ == '__main__':\n    print(STATE)\n"

func TestImportsFindTheRoutesVersion(t *testing.T) {
	t.Parallel()
	s := newScene(t, "collect.py", map[string]string{"collect.py": collector})
	s.link("app", "alias")
	s.write("deployed/collect.py", "STATE = 'deployed'\n")
	s.subject.Aliases = []string{s.scratch + "/deployed"}
	s.write("deployed/old_name.py", "STATE = 'deployed'\n")
	s.subject.Replaces = s.scratch + "/deployed/old_name.py"
	s.build(awkward)
	for _, code := range []string{
		"import collect as m",
		"import sys; sys.path.insert(0, 'alias/../app/'); import collect as m",
		"import sys; sys.path.insert(0, 'alias'); import collect as m",
		"import sys; sys.path.insert(0, 'deployed'); import collect as m",
		"import sys; sys.path.insert(0, 'deployed'); import old_name as m",
		"import os; os.chdir('app'); import collect as m",
		"import importlib.util as u; s = u.spec_from_file_location('x', 'app/collect.py'); m = u.module_from_spec(s); s.loader.exec_module(m)",
		"import importlib.machinery as i; m = type(i)('x'); i.SourceFileLoader('x', 'app/collect.py').exec_module(m)",
	} {
		for original, want := range map[bool]string{false: s.dest(), true: s.live + "/state"} {
			if got := s.run(s.sandbox.Env(original, unset), "python3", "-c", code+"; print(m.STATE)"); got != want {
				t.Errorf("original %v, %s: got %s", original, code, got)
			}
		}
	}
	if written, _ := filepath.Glob(s.scratch + "/*/__pycache__"); written != nil {
		t.Errorf("bytecode was written: %v", written)
	}
}

func TestPackages(t *testing.T) {
	t.Parallel()
	const relative = "from . import conf\nfrom .conf import STATE\nif __name__ == '__main__':\n    print(STATE)\n"
	for name, c := range map[string]struct{ folder, module, init string }{
		"under the root":  {"pkg/", "pkg.collect", "__init__.py"},
		"the root itself": {"", "app.collect", "__init__.py"},
		"a src layout":    {"src/pkg/", "pkg.collect", "__init__.py"},
		"a namespace":     {"pkg/", "pkg.collect", "other.py"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, c.folder+"collect.py", map[string]string{c.folder + "collect.py": relative, c.folder + "conf.py": collector, c.folder + c.init: ""})
			s.subject.Module = c.module
			s.build("box")
			for original, want := range map[bool]string{false: s.dest(), true: s.live + "/state"} {
				for _, dir := range []string{".", "app", "live"} {
					if got := s.run(s.sandbox.Env(original, unset), "sh", "-c", "cd "+dir+"; python3 -m "+c.module); got != want {
						t.Errorf("original %v, in %s: got %s", original, dir, got)
					}
				}
			}
			if stderr, exit := s.load("assert '/fs/' in subject.STATE and subject.__name__ == '" + c.module + "'"); exit != 0 {
				t.Error(stderr)
			}
		})
	}
}

func TestPytestGetsTheCopy(t *testing.T) {
	t.Parallel()
	need(t, "python3", "-c", "import pytest")
	const test = "import collect\ndef test_it(word):\n    open(collect.STATE, 'w').write(word)\n    open('@LIVE@/state', 'a')\n"
	s := newScene(t, "collect.py", map[string]string{
		"collect.py": collector, "test_it.py": test, "conftest.py": "import pytest\n@pytest.fixture\ndef word(): return 'new'\n",
	})
	s.build("box").run(append(s.sandbox.Env(false, unset), "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"), "python3", "-m", "pytest", "-pno:cacheprovider", "--rootdir=app", "app")
	s.expectFile(s.dest(), "new")
	if _, err := os.Stat(s.live + "/state"); err == nil {
		t.Error("the live path was written")
	}
}

func TestPlantedBytecodeNeverRuns(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"importlib.util.cache_from_source('app/collect.py')", "'app/collect/__init__.pyc'"} {
		s := newScene(t, "collect.py", map[string]string{"collect.py": collector}).build("box")
		s.write("planted.py", "STATE = 'planted'\n")
		s.run(nil, "python3", "-c", "import importlib.util, py_compile as c; c.compile('planted.py', "+place+", invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)")
		for want, env := range map[string][]string{"planted": nil, s.dest(): s.sandbox.Env(false, unset), s.live + "/state": s.sandbox.Env(true, unset)} {
			if got := s.run(env, "python3", "-c", "import sys; sys.path.insert(0, 'app'); import collect; print(collect.STATE)"); got != want {
				t.Errorf("%s: got %s, want %s", place, got, want)
			}
		}
	}
}

func TestPlantedModulesNeverRun(t *testing.T) {
	t.Parallel()
	const planted = "open('ran', 'w').write('1')\n"
	files := map[string]string{"collect": "#!/usr/bin/env python3\n" + collector}
	for _, module := range []string{"shutil", "json", "os", "importlib", "typing", "warnings", "__future__", "collections"} {
		files[module+".py"] = planted
	}
	s := newScene(t, "collect", files)
	for name := range files {
		s.write(name, planted)
	}
	s.build("box").runCopy(s.sandbox.Env(false, unset)...)
	if stderr, exit := s.load("assert subject.STATE"); exit != 0 {
		t.Error(stderr)
	}
	if got := s.run(nil, "python3", "-I", "-S", "-Werror", s.sandbox.Subject()); got != s.dest() {
		t.Errorf("in isolated mode the constant is %s", got)
	}
	s.expectFile(s.scratch+"/ran", "absent")
	s.run(nil, "python3", "-Bc", "import shutil")
	s.expectFile(s.scratch+"/ran", "1")
}

func TestHookChainsToSitecustomize(t *testing.T) {
	t.Parallel()
	s := single(t, "collect.py", collector).build("box")
	s.write("site/sitecustomize.py", "WORD = 'chained'\n")
	if got := s.run(s.sandbox.Env(false, func(string) string { return s.scratch + "/site" }), "python3", "-c", "import sitecustomize as s; print(s.WORD)"); got != "chained" {
		t.Errorf("got %q", got)
	}
	if err := s.program.Sandbox(s.scratch + "/a:b").Build(); err == nil || !strings.Contains(err.Error(), "colon") {
		t.Errorf("a sandbox that cannot be on the import path gave %v", err)
	}
}

func unset(string) string { return "" }
