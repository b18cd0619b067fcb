# shellcheck shell=bash disable=SC2016,SC2154,SC2317

stats_counts_tasks_and_causes() {
    stage waits
    settle
    expect 0 greenshim stats --json "$pid"
    holds "$work/out" '.tasks == 8 and .states == {running: 0, ready: 0, parked: 6, blocked: 2}'
    holds "$work/out" '.waits.sleep == 1 and .bound["affinity or priority"] == 1 and .events.spawns.total == 7'
    holds "$work/out" '.handoffs_by_call.flock >= 1 and .bindings_by_reason["affinity or priority"] == 1'
    holds "$work/out" 'all(.workers[]; .busy == 0 and .queue == 0)'
    expect 0 greenshim stats "$pid"
    printed 'Tasks 6 parked, 2 blocked'
    printed 'Bound for 1 affinity or priority'
    printed flock
}

stats_measures_each_interval() {
    stage flood
    expect 0 greenshim stats --json --interval 200ms --count 3 "$pid"
    jq -s . "$work/out" >reports.json
    holds reports.json 'length == 3 and .[2].events.parks.total > .[0].events.parks.total'
    holds reports.json 'any(.[]; .events.parks.per_second > 0 and (.workers | map(.busy) | add) > 0)'
    holds reports.json '.[2].ready_wait | .samples > 0 and .samples == (.buckets | map(.count) | add)'
}

stats_ends_with_the_process() {
    stage rally
    (eventually grep -q WORKER "$work/out" && kill "$pid") 2>/dev/null &
    expect 1 greenshim stats --interval 0.1 "$pid"
    complained "process $pid (subject) has"
}

stats_satisfies_promtool() {
    need promtool
    stage names
    expect 0 greenshim stats --prometheus "$pid"
    printed 'greenshim_spawns_total 3'
    promtool check metrics <"$work/out" || fail "promtool refused: $(<"$work/out")"
}

trace_shows_runs_parks_and_wakes() {
    stage rally-and-spin
    eventually dump_shows 'task("spinner").state == "running"'
    expect 0 greenshim trace "$pid" -o trace.json --duration 0.5
    complained ', 0 dropped; written to trace.json'
    jq '.traceEvents | (map(select(.name == "thread_name") | {key: (.tid | tostring), value: .args.name})
        | from_entries) as $names | map(. + {task: $names[.tid | tostring],
        waker: $names[.args.woken_by | tostring]})' trace.json >events.json
    holds events.json 'any(.task == "server" and .name == "parked: sleep" and .dur >= 100)'
    holds events.json 'any(.task == "returner" and .name == "ready" and .waker == "server")'
    holds events.json 'any(.task == "spinner" and .name == "running" and .dur >= 400000)'
    holds events.json 'any(.task == "carrier" and (.name | startswith("returner ")))'
    holds events.json 'map(select(.ph == "f").id) as $ends | $ends != [] and $ends - map(select(.ph == "s").id) == []'
    holds events.json 'map(select(.ph == "X")) | group_by([.pid, .tid]) | map(sort_by(.ts) as $slices
        | range(1; length) | $slices[.].ts - $slices[. - 1].ts - $slices[. - 1].dur) | min > -0.001'
}

trace_is_bounded_and_counts_what_it_drops() {
    stage flood
    expect 0 greenshim trace "$pid" -o - --max-events 100 --duration 1m
    complained 'the limit of --max-events'
    holds "$work/out" '.otherData | .events == 100 and .dropped > 0'
}

trace_writes_what_it_has_when_cut_short() {
    stage rally
    expect 0 timeout --preserve-status -s INT 1 greenshim trace "$pid" -o interrupted.json --duration 1m
    holds interrupted.json '.otherData.events > 0'
    one_line 'cannot write missing/trace.json: No such file' greenshim trace "$pid" -o missing/trace.json
    one_line 'cannot write /dev/full: No space' greenshim trace "$pid" -o /dev/full -d 10ms
    (eventually test -e ended.json && sleep 0.5 && kill "$pid") &
    expect 0 greenshim trace "$pid" -o ended.json --duration 1m
    complained 'ended early'
    holds ended.json '.otherData.events > 0'
}

check_each stats_counts_tasks_and_causes stats_measures_each_interval stats_ends_with_the_process \
    stats_satisfies_promtool trace_shows_runs_parks_and_wakes trace_is_bounded_and_counts_what_it_drops \
    trace_writes_what_it_has_when_cut_short
