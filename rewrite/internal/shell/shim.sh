# Redirects a rewritten constant's value into the sandbox, and records the value that it had.
#
# This runs inside the subject, under any options, IFS and PATH, so it uses only built-ins, splits
# no word and forks nothing. Names are given the sandbox's marker, and the function that sets the
# sandbox's paths for a target is put above.
# shellcheck shell=sh disable=SC2034,SC2154 # that function and the copy share these variables

legate_restore() { return "$legate_status"; }

# Usage: KIND TARGET [VARIABLE]. Fails if the evidence cannot be written.
legate_redirect() {
	[ -z "${ZSH_VERSION-}" ] || emulate -L sh
	legate_options=$-
	set +a
	legate_ready=:
	legate_move "$@"
	set -- "$?"
	case $legate_options in *a*) set -a ;; esac
	return "$1"
}

legate_move() {
	legate_settings "$2"
	legate_kind=$1 legate_value='' legate_earlier=''
	if [ "$#" -eq 3 ]; then
		eval "legate_value=\${$3-} legate_earlier=\${legate_replaced$2-}"
		unset "legate_replaced$2"
	fi
	[ "$1" != r ] || [ -n "$legate_earlier" ] || legate_kind=b
	legate_absolute "$legate_value"
	legate_record "$legate_kind$2" "$legate_base" "$legate_value" || return
	[ -n "$legate_value" ] || return 0

	# A path built in steps goes on from what the subject computed, not from its replacement.
	case $legate_kind$legate_value in r*"$legate_dest"*)
		legate_value=${legate_value%%"$legate_dest"*}$legate_earlier${legate_value#*"$legate_dest"}
		legate_absolute "$legate_value"
		;;
	esac
	case $legate_path/ in "$legate_dest"/*) return 0 ;; esac
	case $legate_value in */) legate_slash=/ ;; *) legate_slash='' ;; esac
	case $legate_path/ in
	"$legate_mirror"/*) legate_rest=${legate_path#"$legate_mirror"} ;;
	*) legate_rest=$legate_path ;;
	esac
	for legate_live in "$legate_live0" "$legate_live1" "$legate_live2"; do
		case $legate_rest/ in "$legate_live"/*)
			legate_rest=${legate_rest#"$legate_live"}
			eval "$3=\$legate_dest\$legate_rest\$legate_slash"
			return
			;;
		esac
	done
	case $legate_path/ in "$legate_sandbox"/*) return 0 ;; esac
	# Exported, so that a child that inherits the variable knows where it came from.
	eval "legate_replaced$2=\$legate_value $3=\$legate_dest\$legate_slash" && export "legate_replaced$2"
}

# Sets base to the folder that $1 starts from, and path to $1 made absolute and clean.
legate_absolute() {
	legate_base='' legate_path='' legate_rest=$1
	case ${HOME:+home}:$1/ in
	home:\~/*) legate_base=$HOME legate_rest=${1#?} ;;
	home:/* | :/*) ;;
	*) legate_base=${PWD:-$(pwd)} ;;
	esac
	legate_rest=$legate_base/$legate_rest/
	while [ -n "$legate_rest" ]; do
		legate_part=${legate_rest%%/*} legate_rest=${legate_rest#*/}
		case $legate_part in
		'' | .) ;;
		..) legate_path=${legate_path%/*} ;;
		*) legate_path=$legate_path/$legate_part ;;
		esac
	done
}

legate_record() {
	[ "${legate_recorded-}" != "$1 $2 $3" ] || return 0
	[ -f "$legate_evidence" ] && command printf '%s\0%s\0%s\0' "$@" >>"$legate_evidence" || return
	legate_recorded="$1 $2 $3"
}
