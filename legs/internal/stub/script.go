// Package stub stands small shell scripts in for commands, and records their calls.
//
// A script answers by itself, so it needs nothing of its caller's environment. If it
// has input to take, it runs this program again, which hands the descriptor to legate:
// a reader that is not one of the leg's processes can outlast the call without keeping the leg waiting.
package stub

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/watch/files"
)

// A Rule is a stub's answer to the calls whose line matches Args, or to all if that is nil.
type Rule struct {
	Name           string
	Exit           int
	Stdout, Stderr string
	Args           *string
}

// script uses only what the shell has built in: any other command may be a stub too.
// A call is one line and one write, so that calls cannot interleave. The alarm is a
// FIFO, which takes a byte even when the disk is full. It follows name, dir and program.
const script = `trap '' XFSZ
IFS=' ' newline='
'
lost() {
	printf . 1<>"$dir/alarm"
	exit 125
}
matches() { case $line in $1) ;; *) false ;; esac; }
rest=$* line= keep= exit=
while case $rest in *"$newline"*) ;; *) false ;; esac; do
	line=$line${rest%%"$newline"*}'\n' rest=${rest#*"$newline"}
done
line=$line$rest
printf '%s\n' "$line" >>"$dir/$name.calls" && [ -r "$dir/$name.rules" ] || lost
. "$dir/$name.rules"

# The programs named here only pass their input on, so the caller is the one before them.
caller=$PPID
if [ "$keep" ] || [ -p /dev/stdin ] || [ -S /dev/stdin ]; then
	while read -r _ command _ parent leader _ 2>/dev/null <"/proc/$caller/stat"; do
		case $command in
		'(sudo)' | '(su)' | '(runuser)' | '(timeout)' | '(flock)' | '(time)') caller=$parent ;;
		*) break ;;
		esac
	done
	# What both the caller and its group's leader read is the leg's own input.
	if [ "$keep" ] || ! [ /dev/stdin -ef "/proc/$caller/fd/0" ] || ! [ /dev/stdin -ef "/proc/$leader/fd/0" ]; then
		` + handOverVariable + `=$dir "$program" "$name" "$caller" || lost
	fi
fi

if [ -z "$exit" ]; then
	printf . >>"$dir/$name.unmatched" || lost
	printf 'legate: the stub %s has no rule for this call\n' "$name" >&2
	exit 125
fi
printf %s "$stdout"
printf %s "$stderr" >&2
exit "$exit"
`

// header starts every stub.
const header = "#!/bin/sh\nname="

// Is reports whether a file is one of the stubs, on PATH or at a real command's path.
func Is(file string) bool { return firstBytes(file, syscall.O_NOFOLLOW, len(header)) == header }

func (f *Folder) script(name string) string {
	return header + fmt.Sprintf("%s dir=%s program=%s\n%s", files.QuoteShell(name), files.QuoteShell(f.Dir), files.QuoteShell(f.program), script)
}

// rulesText is the shell text by which a stub chooses its answer. With keep, it reads any input.
func rulesText(name string, rules []Rule, keep bool) string {
	var text strings.Builder
	if keep {
		text.WriteString("keep=1\n")
	}
	text.WriteString("if false; then :\n")
	for _, rule := range rules {
		pattern := "*"
		if rule.Args != nil {
			pattern = *rule.Args
		}
		if rule.Name == name {
			fmt.Fprintf(&text, "elif matches %s; then exit=%d stdout=%s stderr=%s\n", files.QuoteShell(pattern), rule.Exit, files.QuoteShell(rule.Stdout), files.QuoteShell(rule.Stderr))
		}
	}
	return text.String() + "fi\n"
}
