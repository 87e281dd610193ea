package shell

import (
	"fmt"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// change is an edit whose text depends on the sandbox.
type change struct {
	from, to int
	text     []piece
}

// piece is a stretch of generated code.
type piece func(rt *lang.Runtime) string

// code is fixed text, in which "legate_" starts a name that is the sandbox's own.
func code(format string, args ...any) piece {
	text := fmt.Sprintf(format, args...)
	return func(rt *lang.Runtime) string { return strings.ReplaceAll(text, "legate_", rt.Marker+"_") }
}

func verbatim(text string) piece { return func(*lang.Runtime) string { return text } }

// moved is src[from:to] with the changes that lie inside it.
func moved(src []byte, from, to int, changes []change) piece {
	return func(rt *lang.Runtime) string {
		out, err := lang.Apply(src[from:to], render(changes, from, rt))
		if err != nil {
			return ")" // never parses, so the file is refused
		}
		return string(out)
	}
}

// callShim redirects a variable, or with none only records that a literal was evaluated. The shim is
// sourced on first use rather than at the top, so a function still works where it is exported to.
// Trace output is discarded. Failure kills the whole script, since ending a subshell would leave it
// with an empty path.
func callShim(kind lang.Kind, target int, variable string, saveStatus bool) piece {
	return func(rt *lang.Runtime) string {
		save := ""
		if saveStatus {
			save = rt.Marker + "_status=$?; "
		}
		return fmt.Sprintf(`{ %s"${%[2]s_ready:-.}" %s && %[2]s_redirect %[4]s; } 2>/dev/null || `+
			`{ echo legate: evidence is lost >&2; kill -9 $$; exit %[5]d; }`,
			save, rt.Marker, quote(rt.Home+"/shim.sh", false), strings.TrimSpace(fmt.Sprintf("%c %d %s", kind, target, variable)), lang.ExitLost)
	}
}

// restoreStatus sets $? to what was saved. The && keeps set -e and ERR traps from firing twice.
const restoreStatus = "{ legate_restore && :; } 2>/dev/null"

// quote spells a path on one line, in a way that holds inside backquotes and inside "${X:-...}" too.
// If it takes a command substitution, that leaves $? as it was when keepStatus is set.
func quote(text string, keepStatus bool) string {
	if !strings.ContainsAny(text, "$`\\\"'}\n\r") {
		return `"` + text + `"`
	}
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte("$`\\\"'}()%\n\r", c) >= 0 {
			fmt.Fprintf(&escaped, `\%03o`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	if keepStatus {
		return `"$(set -- $?; printf '` + escaped.String() + `'; exit $1)"`
	}
	return `"$(printf '` + escaped.String() + `')"`
}

func render(changes []change, origin int, rt *lang.Runtime) []lang.Edit {
	edits := make([]lang.Edit, len(changes))
	for i, c := range changes {
		edits[i] = lang.Edit{Start: c.from - origin, End: c.to - origin}
		for _, p := range c.text {
			edits[i].Text += p(rt)
		}
	}
	return edits
}
