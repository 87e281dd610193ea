# Runs a language's loader, and fails if it ended well without having got through the subject.
# shellcheck shell=sh
LEGATE_LOADED=$0.$$
export LEGATE_LOADED
: >"$LEGATE_LOADED" || exit
"$@" || exit
if ! [ -s "$LEGATE_LOADED" ]; then
	echo "legate: the subject exited while it was being loaded, so the import's code never ran" >&2
	exit 1
fi
