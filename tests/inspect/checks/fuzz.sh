# shellcheck shell=bash disable=SC2016,SC2154,SC2317
# For a long run: FUZZ_ROUNDS=100 FUZZ_SEED=$RANDOM tests/inspect/run fuzz

fuzz() { # WHAT SEEDS_PER_ROUND
    local seeds=$(($2 * ${FUZZ_ROUNDS-1})) TIME_LIMIT=$((TIME_LIMIT * ${FUZZ_ROUNDS-1})) target
    stage everything
    expect 0 greenshim trace "$pid" -o /dev/null -d 50ms
    halt
    target=$pid
    if [[ $1 != process ]]; then
        in_gdb -ex 'gcore core' -p "$pid"
        target=core
    fi
    expect 0 "$build_dir/tests/inspect/fuzz" "$1" "$target" "${FUZZ_SEED-1}" "$seeds"
    grep -qE '^[1-9][0-9]* answers' "$work/err" || fail "the damage let nothing through: $(<"$work/err")"
}

check 'fuzz process' in_own_folder fuzz process 60
check 'fuzz core' in_own_folder fuzz core 200
check 'fuzz core-file' in_own_folder fuzz core-file 30
