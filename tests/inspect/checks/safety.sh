# shellcheck shell=bash disable=SC2016,SC2154,SC2317

readers=(dump stats top 'trace -d 50ms -o trace.json')
scribble=$build_dir/tests/inspect/scribble

all_refuse() { # TEXT [PREFIX...]
    local reader
    for reader in "${readers[@]}"; do
        # shellcheck disable=SC2086
        one_line "$1" "${@:2}" greenshim $reader "$pid"
    done
}

refusal_of_a_process_that_is_not_green() {
    pid=$$ all_refuse 'is not green: libgreenshim.so is not loaded'
    stage alone
    all_refuse 'is not green: the library is dormant'
    [[ ! -e trace.json ]] || fail "trace left a file"
    kill "$pid"
    eventually is_gone
    all_refuse "no process has pid $pid"
    stage deadlock GREENSHIM_START=never
    all_refuse 'is not green: it stays native: '
}

refusal_of_a_bad_command_line() {
    refused 2 'which process?' greenshim dump
    refused 2 "PID takes a whole number from 1 to 2147483647, not 'mariadbd'" greenshim stats mariadbd
    refused 2 "'2' is a second pid" greenshim top 1 2
    refused 2 'Give a file' greenshim trace 1
    refused 2 'not both' greenshim stats --json --prometheus 1
    refused 2 "--interval takes a time above zero" greenshim stats --interval 0 1
}

refusal_without_ptrace_permission() {
    ((EUID == 0)) || skip "needs root"
    stage deadlock
    all_refuse 'it belongs to uid 0 and you are uid 65534; run as root or with CAP_SYS_PTRACE' \
        setpriv --reuid=65534 --regid=65534 --clear-groups
    expect 0 setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+sys_ptrace \
        --ambient-caps=+sys_ptrace greenshim dump "$pid"
    printed '(teller) in transfer'
}

looking_does_no_harm() {
    local round
    stage touchy
    for round in {1..8}; do
        expect 0 greenshim dump "$pid"
        timeout -s KILL "0.0$((round + 1))" greenshim dump "$pid" >/dev/null
        timeout -s KILL "0.0$((round + 1))" greenshim trace "$pid" -o /dev/null
    done
    goes_on
    ! grep -E '^(State:.[tT]|TracerPid:.[1-9])' "/proc/$pid"/task/*/status || fail "a thread is still held"
}

damage_is_named() { # DAMAGE TEXT
    stage deadlock
    settle
    halt
    expect 0 "$scribble" "$pid" "$1"
    all_refuse "$2"
}

damage_to_one_task_spares_the_others() {
    stage deadlock
    settle
    expect 0 "$scribble" "$pid" frame
    dump_shows true
    expect_in_dump '(task("teller").caveat | test("cannot be read")) and (task("auditor").stack | index("audit"))'
}

damage_to_unwind_rules_ends_the_backtrace() {
    stage endless-rule
    eventually dump_shows 'task("misleader").stack[-1] == "mislead"'
}

names_stay_text() {
    local reader
    stage names
    settle
    expect_in_dump '.command == "a\"b\\c\nd" or task("a\"b\\c\nd").tid'
    expect_in_dump 'task("\u001b[2J\u001b]0;x\u0007") and task("\ufffd\u009b%s%n") and task("线程")'
    for reader in 'dump --json' stats 'stats --prometheus' 'trace -d 1ms -o -' doctor dump; do
        # shellcheck disable=SC2086
        expect 0 greenshim $reader "$pid"
        ! LC_ALL=C grep -aP '[\x00-\x1f\xff]|\xc2\x9b' "$work/out" || fail "$reader printed a control character"
    done
    printed '\x1b[2J\x1b]0;x\x07'
    printed 线程
}

check_each refusal_of_a_process_that_is_not_green refusal_of_a_bad_command_line \
    refusal_without_ptrace_permission looking_does_no_harm damage_to_one_task_spares_the_others \
    damage_to_unwind_rules_ends_the_backtrace names_stay_text
check 'damage magic' in_own_folder damage_is_named magic "the library's state"
check 'damage layout' in_own_folder damage_is_named layout 'another version of the library'
check 'damage size' in_own_folder damage_is_named size 'another version of the library'
check 'damage runtime' in_own_folder damage_is_named runtime "the runtime's address is corrupt"
check 'damage workers' in_own_folder damage_is_named workers 'the table of workers is corrupt'
check 'damage carriers' in_own_folder damage_is_named carriers 'the list of carriers is corrupt'
check 'damage slots' in_own_folder damage_is_named slots 'the table of tasks is corrupt'
