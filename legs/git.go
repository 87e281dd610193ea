package legs

import (
	"os"
	"strings"
	"sync"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// gitPins keep git from running the usual programs that a repository's own config names.
// Git drops them for the receiving side of a push, and none can turn off hook.NAME.command.
var gitPins = sync.OnceValue(func() (parameters string) {
	for _, setting := range [][2]string{
		{"core.useReplaceRefs", "false"},
		{"core.hooksPath", os.DevNull},
		{"core.fsmonitor", ""}, // older versions would run a command named "false"
		{"credential.helper", ""},
		{"core.askPass", ""},
		{"core.sshCommand", "ssh"},
		{"protocol.ext.allow", "never"},
		{"diff.autoRefreshIndex", "false"}, // or a diff would write the index
		{"gc.auto", "0"},
	} {
		parameters += " " + files.QuoteShell(setting[0]+"="+setting[1])
	}
	return parameters
})

// pinGit makes git show the real object graph, and adds [gitPins] after any settings in env.
func pinGit(env []string) []string {
	// This variable outranks GIT_CONFIG_COUNT, and every version of git reads it.
	parameters, _ := proc.Getenv(env, "GIT_CONFIG_PARAMETERS")
	return append(env,
		"GIT_CONFIG_PARAMETERS="+strings.TrimSpace(parameters+gitPins()),
		"GIT_NO_REPLACE_OBJECTS=1",
		"GIT_GRAFT_FILE=/nonexistent/legate-grafts",
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_TERMINAL_PROMPT=0",
	)
}
