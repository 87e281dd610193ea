# An import leg: sources the copy, which is $0, and then runs the code in $2.
# shellcheck shell=sh disable=SC2153 # LEGATE_LOADED is inherited
legate_code=$2 legate_loaded=$LEGATE_LOADED
unset LEGATE_LOADED
set --

# With no code to skip, the script may end as it likes, and its status is the leg's.
[ -n "$legate_code" ] || echo >>"$legate_loaded"
# The spelling differs from $0 so that a script which compares the two knows that it is sourced.
# shellcheck disable=SC1090
. "${0%/*}/./${0##*/}"
legate_status=$?
[ -n "$legate_code" ] || exit "$legate_status"

echo >>"$legate_loaded"
set +e
(
	set -e
	eval "$legate_code"
)
legate_status=$?
# The script's own trap must not turn a failure into a pass.
[ "$legate_status" -eq 0 ] || trap - EXIT
exit "$legate_status"
