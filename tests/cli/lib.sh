# shellcheck shell=bash
# What the command's suites share. They drive an installed copy, found on PATH.
#   OTHER_COMMAND  a build of the command to put in its place
# shellcheck source=tests/behaviour/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../behaviour/lib.sh"

MAKEFLAGS='' make -s -C "$build_dir" install DESTDIR="$scratch/root" >"$scratch/install.log" 2>&1 ||
    fail "make install failed: $(<"$scratch/install.log")"
installed=$(find "$scratch/root" -type f -name greenshim -perm -u+x)
[[ -z ${OTHER_COMMAND-} ]] || cp "$OTHER_COMMAND" "$installed" || exit
mkdir "$scratch/programs"
cp "$build_dir"/tests/cli/programs/{interleave,planted,server} "$scratch/programs"
PATH=${installed%/*}:$PATH
unset NO_COLOR LD_PRELOAD
# shellcheck disable=SC2034
interleave=$scratch/programs/interleave planted=$scratch/programs/planted server=$scratch/programs/server

# in_own_folder FUNCTION [ARG...]: runs it in an empty current folder, with a TMPDIR that must end up empty.
in_own_folder() {
    mkdir "$work/here" "$work/tmp"
    cd "$work/here" || exit
    export TMPDIR=$work/tmp
    "$@"
    [[ -z $(ls -A "$TMPDIR") ]] || fail "left in TMPDIR: $(ls -A "$TMPDIR")"
}

# check_each FUNCTION...: a check named after each function.
check_each() {
    local name
    for name; do check "$name" in_own_folder "$name"; done
}

# expect STATUS COMMAND...: runs it under the time limit, into $work/out and $work/err.
expect() {
    local status=0
    echo "${*:2}" >"$work/command"
    timeout -k 5 "$TIME_LIMIT" "${@:2}" >"$work/out" 2>"$work/err" </dev/null || status=$?
    ((status == $1)) || fail "exit status $status, expected $1: $(cat "$work/out" "$work/err")"
}

has() { # FILE TEXT, where line breaks in the file count as spaces
    [[ $(tr -s '\n ' ' ' <"$1") == *"$2"* ]] || fail "no '$2' in ${1##*/}: $(<"$1")"
}

lacks() { # FILE TEXT
    ! grep -qaF -- "$2" "$1" || fail "'$2' in ${1##*/}: $(<"$1")"
}

printed() { has "$work/out" "$1"; }
complained() { has "$work/err" "$1"; }

holds() { # JSON_FILE JQ_CONDITION
    jq -e "$2" "$1" >/dev/null || fail "not true: $2, in $(jq -c . "$1" | head -c 3000)"
}

# refused STATUS TEXT COMMAND...: it must fail with that complaint and print nothing else.
refused() {
    expect "$1" "${@:3}"
    complained "$2"
    [[ ! -s $work/out ]] || fail "it also printed: $(<"$work/out")"
}

eventually() { # COMMAND...
    local tries
    for ((tries = 0; tries < 200; tries++)); do
        "$@" && return
        sleep 0.05
    done
    fail "never true: $*"
}

# processes_with WORD: the pids of those that have the word as an argument.
processes_with() {
    grep -lzxF -f <(echo "$1") /proc/[0-9]*/cmdline 2>/dev/null | cut -d/ -f3 | grep .
}

none_with() { ! processes_with "$1" >/dev/null; }

# A port that nothing uses, below the ephemeral ones and different for each check.
free_port() {
    local port=$((10000 + $$ % 200 * 100 + started))
    while grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6; do ((port += 20000 / 7)); done
    echo "$port"
}

listens() { grep -q "$(printf ':%04X 00000000:0000 0A' "$1")" /proc/net/tcp; }

# A shell command that prints the server's answer.
fetch() { # PORT
    echo "bash -c 'exec 3<>/dev/tcp/127.0.0.1/$1 && echo GET >&3 && head -n 4 <&3'"
}

# on_terminal STATUS COMMAND_LINE: as expect, with all that reaches the terminal in $work/out.
on_terminal() {
    expect "$1" env TERM=xterm SHELL=/bin/sh script -qec "$2" /dev/null
}
