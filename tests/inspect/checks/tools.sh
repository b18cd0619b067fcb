# shellcheck shell=bash disable=SC2016,SC2154,SC2317

expect_gdb_to_show_tasks() { # GDB_ARGUMENT...
    in_gdb -ex 'greenshim tasks' -ex "greenshim bt $(in_dump 'task("auditor").tid')" -ex 'greenshim task teller' \
        -ex 'frame function transfer' -ex 'print amount' -ex 'greenshim task' "$@"
    printed 'teller parked mutex ledger, held by task'
    printed 'in audit () at'
    printed '$1 = 42'
    lacks "$work/out" epoll_pwait
}

gdb_shows_tasks_live_and_in_a_core() {
    stage deadlock
    settle
    expect_gdb_to_show_tasks -ex 'gcore saved core' -p "$pid"
    expect_in_dump '.deadlocks != []'
    kill "$pid"
    expect_gdb_to_show_tasks "$subject" 'saved core'
    expect 0 greenshim dump --core 'saved core'
    printed '(teller) in transfer'
}

gdb_shows_a_running_task_and_lets_it_go_on() {
    stage rally-and-spin
    eventually dump_shows 'task("spinner").stack[0] == "spin"'
    in_gdb -p "$pid" -ex 'greenshim bt all' -ex 'greenshim task returner' -ex 'tbreak puts' -ex continue -ex bt
    printed 'spin () at'
    printed 'in return_ball () at'
    printed 'Temporary breakpoint 1, '
    goes_on
}

gdb_starts_a_green_program() {
    in_gdb -ex 'set exec-wrapper greenshim run --' -ex 'break puts' -ex run -ex 'greenshim tasks' \
        --args "$subject" waits
    printed sigwaiter
}

strace_follows_a_green_process() {
    need strace
    stage rally strace -DD -f -o calls -E "LD_PRELOAD=$library"
    goes_on
    has calls epoll_
    eventually dump_shows 'task("returner").stack | index("return_ball")'
}

perf_unwinds_a_task_through_the_library() {
    # Samples come with CPU time, so wait for 30 more ticks in user mode, however long that takes.
    local await_work='ticks() { cut -d " " -f 14 "/proc/$0/stat"; }
        for ((goal = $(ticks) + 30; $(ticks) < goal; )); do sleep 0.1; done'
    need perf
    perf record -N -e cpu-clock:u -o probe true &>/dev/null || skip "needs perf events"
    stage flood
    expect 0 perf record -N -e cpu-clock:u -F 200 --call-graph dwarf -o samples -p "$pid" -- \
        bash -c "$await_work" "$pid"
    kill "$pid"
    expect 0 perf script -i samples --no-inline -F ip,sym
    awk -v RS= '/syscall_entry/ && /return_ball|serve_flat_out/ && /perform/ { found = 1 } END { exit !found }' \
        "$work/out" || fail "no stack leads from the library into a task: $(head -n 20 "$work/out")"
}

manual_has_every_command_option_and_variable() {
    local command word
    need man
    MANWIDTH=200 expect 0 man --warnings -M "$share/man" greenshim libgreenshim
    [[ ! -s $work/err ]] || fail "man said: $(<"$work/err")"
    for command in run dump stats top trace doctor bench check; do
        printed "greenshim $command [OPTION...]"
        greenshim "$command" --help | grep -q ^Examples: || fail "$command has no examples"
        for word in $(greenshim "$command" --help | grep -oE -- '--[a-z-]+='); do printed "$word"; done
    done
    while read -r word; do
        printed "GREENSHIM_$word="
    done < <(sed -nE 's/^[A-Z]+\(([A-Z_]+),.*/\1/p' "$source_dir/shim/options.def")
}

completes() { # TYPED RESULT
    press -l "$1"
    press Tab
    see "^> $2"
    press C-u
}

completion_works_in_bash() {
    need tmux
    [[ -f /usr/share/bash-completion/bash_completion ]] || skip "needs bash-completion"
    stage deadlock
    touch some.core
    printf 'PS1="> " HISTFILE= TMOUT=%d; . /usr/share/bash-completion/bash_completion\n' "$TIME_LIMIT" >bashrc
    XDG_DATA_DIRS=$share SHELL=/bin/sh terminal new-session -d "PATH='$PATH' bash --rcfile bashrc"
    see '^>'
    completes 'greenshim du' 'greenshim dump'
    completes 'greenshim stats --prom' 'greenshim stats --prometheus'
    completes 'greenshim dump -c som' 'greenshim dump -c some.core'
    completes 'greenshim run --start=n' 'greenshim run --start=never'
    completes 'greenshim run --workers 2 -- greensh' 'greenshim run --workers 2 -- greenshim'
    completes 'greenshim top --sort na' 'greenshim top --sort name'
    completes "greenshim top ${pid}" "greenshim top $pid"
    terminal kill-server
}

check_each gdb_shows_tasks_live_and_in_a_core gdb_shows_a_running_task_and_lets_it_go_on \
    gdb_starts_a_green_program strace_follows_a_green_process perf_unwinds_a_task_through_the_library \
    manual_has_every_command_option_and_variable completion_works_in_bash
