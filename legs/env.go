package legs

import (
	"os"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/stub"
)

// allowed reports whether legs inherit a variable unasked. None of these says
// where a script keeps its state, or makes an interpreter load other code.
func allowed(name string) bool {
	switch name {
	case "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ",
		// Without these, an interpreter behind a version manager does not start.
		"VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH", "PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "RBENV_VERSION",
		"NODENV_ROOT", "NODENV_VERSION", "PLENV_ROOT", "PLENV_VERSION", "VOLTA_HOME", "GEM_HOME", "GEM_PATH",
		"ASDF_DIR", "ASDF_DATA_DIR", "ASDF_CONFIG_FILE", "MISE_DATA_DIR", "MISE_CONFIG_DIR",
		"SSL_CERT_DIR", "GIT_SSL_CAPATH", "PERL_LWP_SSL_CA_PATH", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CARGO_HTTP_CAINFO",
		"SUDO_UID": // under sudo, git trusts the repositories of the user that it names
		return true
	}
	if slices.Contains(trustVariables, name) {
		return true
	}
	manager := strings.HasPrefix(name, "ASDF_") || strings.HasPrefix(name, "MISE_")
	return strings.HasPrefix(name, "LC_") || manager && strings.HasSuffix(name, "_VERSION")
}

// Inherited returns, as sorted NAME=value pairs, the variables of this process
// that legs get: those on the allow-list, and those named.
func Inherited(names []string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !allowed(name) && !slices.Contains(names, name)
	})
	if _, ok := proc.Getenv(env, "PATH"); !ok {
		env = append(env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	}
	slices.Sort(env)
	return env
}

// lastWins leaves one entry for each name: programs differ in which they read.
func lastWins(env []string) []string {
	out, seen := make([]string, 0, len(env)), make(map[string]int, len(env))
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if i, ok := seen[name]; ok {
			out[i] = entry
		} else {
			out, seen[name] = append(out, entry), len(out)
		}
	}
	return out
}

// startingEnv is what a leg has unless it says otherwise.
func (r *Rules) startingEnv() []string {
	inherited := r.Inherited
	if inherited == nil {
		inherited = Inherited(nil)
	}
	return slices.Concat(inherited, tempVariables(r.TempDir), []string{"XDG_CACHE_HOME=" + r.CacheDir})
}

// ownEnv is what a leg has whatever it says.
func (r *Rules) ownEnv() []string { return []string{"LEGATE_SUBJECT=" + r.Subject.Copy, r.mark()} }

// mark is the variable by which the processes of one sandbox's legs are known.
func (r *Rules) mark() string { return "LEGATE_SANDBOX=" + r.Sandbox }

// environment builds all that a leg's process sees.
func (r *Runner) environment(leg Leg, route Route, dir string, stubs *stub.Folder) []string {
	env := slices.Concat(r.config.startingEnv(), leg.User.env(), r.tempEnv(), []string{"PWD=" + dir}, leg.Env, r.routingEnv(leg))
	getenv := func(name string) string {
		value, _ := proc.Getenv(env, name)
		return value
	}
	if r.config.RouteEnv != nil {
		env = append(env, r.config.RouteEnv(route, getenv)...)
	}
	if path := stubs.SearchPath(stubRules(leg.Stubs)); path != "" {
		env = append(env, "PATH="+path+getenv("PATH"))
	}
	return lastWins(append(pinGit(env), r.config.ownEnv()...))
}
