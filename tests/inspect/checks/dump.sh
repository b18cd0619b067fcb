# shellcheck shell=bash disable=SC2016,SC2154,SC2317

dump_names_a_deadlock() { # [SCENE]
    stage "${1-deadlock}"
    settle
    expect 0 greenshim dump " $pid"$'\r'
    printed 'Deadlock: 2 tasks wait for each other'
    printed '(teller) in transfer at subject.c:'
    printed '(auditor) in audit at subject.c:'
    printed "waits for mutex ledger, held by task $(in_dump 'task("auditor").tid') (auditor)"
    printed '3 tasks with the same stack:'
    expect_in_dump '.tasks == 6 and [.deadlocks[] | map(.function) | sort] == [["audit", "transfer"]]'
}

dump_names_a_deadlock_on_robust_mutexes() {
    dump_names_a_deadlock robust-deadlock
    expect_in_dump 'task("teller").bound | test("robust")'
}

dump_follows_joins_and_rwlocks() {
    stage join-deadlock
    eventually dump_shows '[.deadlocks[] | map([.function, .wait.kind]) | sort] ==
        [[["browse", "rwlock"], ["close_shop", "join"]]]'
}

dump_takes_no_timed_wait_for_a_deadlock() {
    stage timed-cycle
    eventually dump_shows 'task("auditor").wait.holder and task("teller").wait.holder'
    expect_in_dump '.deadlocks == [] and task("auditor").wait.seconds_left > 900'
}

dump_says_what_each_task_waits_for() {
    stage waits
    settle
    sleep 0.3
    dump_shows true
    expect_in_dump "task(\"reader\").wait.file | test(\"^tcp 127.0.0.1:$(sed -n 's/^port //p' "$work/said") <-> 127\")"
    expect_in_dump "task(\"poller\").wait | .file == \"unix <-> pid $pid\" and .other_fds == 1"
    expect_in_dump 'task("sleeper") | .seconds >= 0.3 and .seconds < 30 and .wait.seconds_left > 900'
    expect_in_dump 'task("sigwaiter").wait.signals == ["SIGUSR2"]'
    expect_in_dump 'task("locker") | .state == "blocked" and (.wait.text | test("^flock fd .*/lockfile"))'
    expect_in_dump 'task("batch").bound == "affinity or priority"'
    expect_in_dump 'task("handler").stack | index(["handle_slowly", "<signal handler called>"])'
    expect_in_dump 'task("handler").stack | index(["raise_inlined", "raise_signal"])'
    expect_in_dump 'task("subject").stack | index("main")'
}

dump_unwinds_a_running_task_even_if_stopped() {
    local is_spinning='task("spinner") | .state == "running" and .stack[:2] == ["spin", "perform"]'
    stage spinner
    eventually dump_shows "$is_spinning"
    halt
    dump_shows true
    expect_in_dump "$is_spinning"
    eventually is_stopped
}

dump_takes_the_tid_of_a_kernel_thread() {
    stage spinner
    eventually dump_shows 'task("spinner").kernel_tid'
    expect 0 greenshim dump --limit 0 "$(in_dump 'task("spinner").kernel_tid')"
    printed "process $pid (subject): 4 tasks"
    lacks "$work/out" sleeper
}

dump_looks_into_a_pid_namespace() {
    unshare -Urpf true || skip "needs user namespaces"
    stage spinner unshare -Urpf
    read -r pid _ <"/proc/$pid/task/$pid/children"
    eventually dump_shows 'task("spinner").stack[0] == "spin"'
}

dump_reads_a_deleted_library_and_program() {
    mkdir copy && cp "$library" "$subject" copy
    library=$PWD/copy/libgreenshim.so subject=copy/subject stage deadlock
    rm -r copy
    eventually dump_shows '(.deadlocks | length) == 1 and (task("idler").stack | index("start_thread") or length > 3)'
}

dump_names_generated_code() {
    stage generated
    eventually dump_shows 'task("generated").stack | index(["idle", null, "run_generated"])'
    grep made_at_run_time "$work/said" >"/tmp/perf-$pid.map"
    dump_shows true
    rm "/tmp/perf-$pid.map"
    expect_in_dump 'task("generated").stack | index(["idle", "made_at_run_time", "run_generated"])'
}

dump_lists_ten_thousand_tasks() {
    stage crowd
    eventually dump_shows '.tasks == 10001 and .groups[0].count == 10000'
    expect 0 greenshim dump "$pid"
    (($(grep -c idler "$work/out") == 10000)) || fail "not every task is listed"
}

dump_keeps_up_with_churn() {
    local round
    stage churn
    for round in {1..10}; do
        dump_shows true || fail "dump $round failed"
        expect_in_dump '.deadlocks == [] and .tasks >= 9'
    done
}

dump_reads_the_core_of_a_crash() {
    [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] || skip "needs core files"
    stage crash prlimit --core=unlimited
    settle
    kill -USR1 "$pid"
    eventually is_gone
    expect 0 greenshim dump --core core*
    printed "the core of process $pid (subject): 6 tasks"
    printed '#0 fall at subject.c:'
    printed '(teller) in transfer'
    head -c 100000 core* >short
    one_line truncated greenshim dump --core short
}

dump_refuses_what_is_no_core() {
    one_line 'No such file' greenshim dump --core missing
    one_line 'not a core file' greenshim dump --core "$subject"
    one_line 'not a core file' greenshim dump --core .
    refused 2 'not both' greenshim dump --core "$subject" 1
}

dump_has_colour_only_on_a_terminal() {
    stage deadlock
    expect 0 greenshim dump "$pid"
    lacks "$work/out" $'\e'
    on_terminal 0 "greenshim dump $pid"
    printed $'\e[1m'
    on_terminal 0 "NO_COLOR=1 greenshim dump $pid"
    lacks "$work/out" $'\e'
}

check_each dump_names_a_deadlock dump_names_a_deadlock_on_robust_mutexes dump_follows_joins_and_rwlocks \
    dump_takes_no_timed_wait_for_a_deadlock dump_says_what_each_task_waits_for \
    dump_unwinds_a_running_task_even_if_stopped dump_takes_the_tid_of_a_kernel_thread \
    dump_looks_into_a_pid_namespace dump_reads_a_deleted_library_and_program dump_lists_ten_thousand_tasks \
    dump_keeps_up_with_churn dump_reads_the_core_of_a_crash dump_refuses_what_is_no_core \
    dump_names_generated_code dump_has_colour_only_on_a_terminal
