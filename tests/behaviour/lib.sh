# shellcheck shell=bash
# What the runners of whole programs share. A runner names each check with `check` and ends with `finish`.
#
# A runner's arguments choose checks: each must match one word of the check's name, and may be a glob.
#   BUILD_DIR   the build folder (default: the current one if configured, else build/ in the source tree)
#   JOBS        how many checks run at once (default 6)
#   TIME_LIMIT  seconds that one program may take (default 20)

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
[[ ${BUILD_DIR-} ]] || if [[ -f config.status ]]; then BUILD_DIR=.; else BUILD_DIR=$source_dir/build; fi
build_dir=$(cd "$BUILD_DIR" && pwd) || exit
library=$build_dir/libgreenshim.so
: "${JOBS:=6}" "${TIME_LIMIT:=20}"
readonly SKIPPED=77
# shellcheck disable=SC2034
if [[ -f $library ]]; then modes=(native 1-worker 4-workers at-load); else modes=(native); fi
filters=("$@")
unset "${!GREENSHIM_@}"
ulimit -Sc 0
ulimit -Sn "$(ulimit -Hn)"
scratch=$(mktemp -d) || exit
chmod 755 "$scratch"
trap 'wait; rm -rf "$scratch"' EXIT
started=0 running=0
# Where failures are told, even while a check redirects its program's output.
log=2

fail() {
    echo "$*" >&"$log"
    exit 1
}

skip() {
    echo "$*" >&"$log"
    exit "$SKIPPED"
}

need() { # COMMAND
    command -v "$1" >/dev/null || skip "needs $1"
}

# launch MODE [NAME=VALUE...] COMMAND...: starts the command in a process group of its own, with a time limit.
# Its report goes to $work/report.
launch() {
    local settings=("LD_PRELOAD=$library" "GREENSHIM_REPORT=$work/report")
    case $1 in
    native) settings=() ;;
    default) ;;
    *-worker | *-workers) settings+=("GREENSHIM_WORKERS=${1%-*}") ;;
    at-load) settings+=(GREENSHIM_START=load) ;;
    *) fail "no such mode: $1" ;;
    esac
    shift
    : >"$work/report"
    : >"$work/pid"
    chmod 666 "$work/report"
    echo "${settings[*]/#GREENSHIM_REPORT=*/GREENSHIM_REPORT=-} $*" >"$work/command"
    # shellcheck disable=SC2016
    timeout -s KILL "$TIME_LIMIT" sh -c 'echo $$ >"$0" && exec env --default-signal "$@"' \
        "$work/pid" "${settings[@]}" "$@" </dev/null {log}>&- &
    group=$! launched_at=$SECONDS
}

# Waits for the launched command and gives its status. Sets pid to its process id.
await() {
    local status=0
    wait "$group" 2>/dev/null || status=$?
    kill -KILL -- "-$group" 2>/dev/null
    group=''
    read -r pid <"$work/pid"
    ((status != 137 || SECONDS - launched_at < TIME_LIMIT)) || echo "still running after $TIME_LIMIT s" >&"$log"
    return "$status"
}

# run MODE [NAME=VALUE...] COMMAND...: the command must succeed. It may skip only if it skips natively.
run() {
    local status=0
    launch "$@"
    await || status=$?
    if ((status == SKIPPED)); then
        [[ $1 != native ]] || exit "$SKIPPED"
        run native "${@:2}"
    fi
    ((status <= 128)) || fail "killed by SIG$(kill -l "$status")"
    ((status == 0)) || fail "exit status $status"
}

# reported EVENT FIELD: sets value to the field in the last such line of the process that ran last.
reported() {
    local line
    value=''
    while read -r line; do
        [[ $line =~ \"pid\":${pid}[,}] && $line == *"\"event\":\"$1\""* ]] || continue
        [[ $line =~ \"$2\":(\"([^\"]*)\"|([0-9]+)) ]] && value=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
    done <"$work/report"
    [[ $value ]]
}

expect_reported() { # EVENT FIELD OPERATOR VALUE, with an operator of test(1)
    { reported "$1" "$2" && test "$value" "$3" "$4"; } ||
        fail "expected $2 $3 $4 at $1 of process $pid, and the report is: $(<"$work/report")"
}

# expect_green MODE [may-bind]: unless the mode is native, the report shows a green run with no bound task.
expect_green() {
    [[ $1 != native ]] || return 0
    expect_reported start mode = green
    [[ ${2-} == may-bind || ! $(<"$work/report") =~ \"bound_tasks\":[1-9] ]] ||
        fail "a task was bound: $(<"$work/report")"
}

expect_native_with_reason() {
    expect_reported start mode = native
    expect_reported start reason != ''
}

chosen() { # NAME
    local filter word
    for filter in "${filters[@]}"; do
        for word in $1; do
            # shellcheck disable=SC2053
            [[ $word != $filter ]] || continue 2
        done
        return 1
    done
}

judge() { # NAME COMMAND...
    local status=0 work=$scratch/$started group=''
    mkdir "$work"
    (
        trap '[[ -z $group ]] || kill -KILL -- "-$group" 2>/dev/null' EXIT
        exec {log}>&2
        "${@:2}"
    ) >"$work/log" 2>&1 || status=$?
    case $status in
    0) echo >>"$scratch/passed" ;;
    "$SKIPPED") echo "SKIP $1: $(<"$work/log")" | tee -a "$scratch/skipped" ;;
    *) printf 'FAIL %s\n%s\n' "$1" "$(cat "$work/command" "$work/log" 2>/dev/null | tail -n 30 | sed 's/^/    /')" ;;
    esac
}

# check NAME COMMAND...: runs the command in the background, in a subshell with an empty folder $work.
check() {
    chosen "$1" || return 0
    if ((running < JOBS)); then ((++running)); else wait -n; fi
    ((++started))
    judge "$@" &
}

finish() {
    local passed skipped
    wait
    ((started > 0)) || fail "no check matches: ${filters[*]}"
    touch "$scratch/passed" "$scratch/skipped"
    passed=$(wc -l <"$scratch/passed")
    skipped=$(grep -c ^SKIP "$scratch/skipped")
    echo "$passed passed, $((started - passed - skipped)) failed"
    ((passed + skipped == started))
}
