# shellcheck shell=bash disable=SC2016,SC2154,SC2317

doctor_tries_this_system() {
    expect 0 greenshim doctor
    printed 'ok A trial program ran green'
    expect 1 env GREENSHIM_WORKRES=2 greenshim doctor
    printed 'no A trial program stayed native'
    printed GREENSHIM_WORKRES
    printed 'Correct that setting'
    expect 1 env GREENSHIM_START=sometimes greenshim doctor
    printed 'Correct that setting'
}

doctor_sees_that_code_cannot_be_patched() { # prctl|seccomp
    local deny=("$build_dir/tests/inspect/deny" "$1")
    "${deny[@]}" true || skip "this kernel cannot deny it by $1"
    expect 1 "${deny[@]}" greenshim doctor
    printed MemoryDenyWriteExecute=no
    stage deadlock "${deny[@]}"
    expect 1 greenshim doctor "$pid"
    printed "it stays native: the system does not allow libc's code to be patched"
    printed MemoryDenyWriteExecute=no
}

doctor_judges_binaries() {
    expect 0 greenshim doctor "$subject"
    printed "Nothing in $subject keeps it from running green"
    echo 'int main(void) { return 0; }' >empty.c
    cc -static -o static empty.c || skip "needs a static libc"
    cc -fsanitize=address -o sanitized empty.c || skip "needs ASan"
    expect 1 greenshim doctor static
    printed 'static is statically linked'
    expect 1 greenshim doctor ./sanitized
    printed 'is built with a sanitizer'
    printf '#!%s\n' "$PWD/static" >script && chmod +x script
    expect 1 greenshim doctor ./script
    printed 'is a script, run by'
    refused 2 'is not an executable file' greenshim doctor empty.c
    refused 2 'neither a pid nor a program on PATH' greenshim doctor no-such-program
}

doctor_knows_go() {
    need go
    expect 1 greenshim doctor go
    printed 'is a Go program'
}

doctor_judges_processes() {
    stage waits
    settle
    expect 0 greenshim doctor "$pid"
    printed "process $pid (subject) is green: 8 tasks"
    printed '1 affinity or priority'
    kill "$pid"
    cp "$build_dir/libgreenshim.so" renamed.so
    stage deadlock "LD_PRELOAD=$PWD/renamed.so"
    expect 0 greenshim doctor "$pid"
    kill "$pid"
    stage deadlock GREENSHIM_SEED=1
    expect 0 greenshim doctor "$pid"
    printed 'GREENSHIM_SEED is set'
    kill "$pid"
    stage alone
    expect 1 greenshim doctor "$pid"
    printed 'dormant until it starts a second thread'
    kill "$pid"
    stage deadlock GREENSHIM_START=never
    expect 1 greenshim doctor "$pid"
    printed 'Unset GREENSHIM_START'
    kill "$pid"
    stage deadlock LD_PRELOAD=/missing/libgreenshim.so
    expect 1 greenshim doctor "$pid"
    printed 'LD_PRELOAD=/missing/libgreenshim.so, which its loader could not open'
    expect 1 greenshim doctor $$
    printed "Start it with \`greenshim run"
}

check_each doctor_tries_this_system doctor_judges_binaries doctor_knows_go doctor_judges_processes
check 'doctor_under prctl' in_own_folder doctor_sees_that_code_cannot_be_patched prctl
check 'doctor_under seccomp' in_own_folder doctor_sees_that_code_cannot_be_patched seccomp
