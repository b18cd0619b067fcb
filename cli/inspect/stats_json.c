#include "cli/inspect/json.h"
#include "cli/inspect/stats.h"

/* Index 0 of the tables of waits, roles and reasons stands for none. */
static json_t *tally_json(const unsigned *counts, unsigned first, unsigned size,
                          const char *(*name)(unsigned))
{
    json_t *json = json_object();
    for (unsigned i = first; i < size; i++)
        json_object_set_new(json, name(i), json_integer(counts[i]));
    return json;
}

static json_t *causes_json(const uint64_t *counts, unsigned size, const char *(*name)(unsigned))
{
    json_t *json = json_object();
    for (unsigned i = 0; i < size; i++)
        json_object_set_new(json, name(i), json_nonzero((json_int_t)counts[i]));
    return json;
}

static json_t *workers_json(const struct window *window)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < window->after.snapshot->runtime.workers_started; i++) {
        struct worker_figures worker = worker_figures_of(&window->after, i);
        json_array_append_new(list, json_pack("{sf sf sf si si}", "busy", window_worker_busy(window, i),
                                              "busy_seconds", seconds_of(worker.busy_time), "runs_per_second",
                                              window_worker_runs(window, i), "queue", worker.queue,
                                              "kernel_tid", worker.kernel_tid));
    }
    return list;
}

static json_t *events_json(const struct window *window)
{
    json_t *json = json_object();
    for (const struct event_kind *kind = event_kinds; kind < event_kinds + EVENT_KINDS; kind++)
        json_object_set_new(json, kind->name,
                            json_pack("{sI sf}", "total", (json_int_t)event_count(&window->after, kind),
                                      "per_second", window_event_rate(window, kind)));
    return json;
}

static json_t *histogram_json(const struct counters *counters)
{
    json_t *buckets = json_array();
    for (unsigned i = 0; i < READY_WAIT_BUCKETS; i++)
        json_array_append_new(buckets,
                              json_pack("{so? sI}", "under_seconds", json_seconds(ready_wait_bound(i)),
                                        "count", (json_int_t)counters->ready_wait[i]));
    return json_pack("{sI sf so}", "samples", (json_int_t)ready_wait_samples(counters), "sum_seconds",
                     seconds_of(counters->ready_wait_total), "buckets", buckets);
}

void stats_print_json(const struct window *window)
{
    const struct figures *figures = &window->after;
    const struct snapshot *snapshot = figures->snapshot;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"pid", json_integer(snapshot->target->pid)},
        {"command", json_text(snapshot->target->command)},
        {"window_seconds", json_real(seconds_of(window_length(window)))},
        {"tasks", json_integer(snapshot->tasks->len)},
        {"states", tally_json(figures->tasks, 0, TASK_STATE_COUNT, task_state_name)},
        {"waits", tally_json(figures->waits, 1, WAIT_KIND_COUNT, wait_kind_name)},
        {"bound", tally_json(figures->bound, 1, BIND_REASON_COUNT, bind_reason_name)},
        {"kernel_threads", tally_json(figures->carriers, 1, CARRIER_ROLE_COUNT, carrier_role_name)},
        {"without_worker", json_integer(figures->workerless)},
        {"global_queue", json_integer(snapshot->runtime.inject.length)},
        {"worker_limit", json_integer(snapshot->runtime.worker_limit)},
        {"workers", workers_json(window)},
        {"events", events_json(window)},
        {"handoffs_by_call", causes_json(snapshot->state.handoffs_by_call, CALL_NUMBERS, call_name)},
        {"bindings_by_reason",
         causes_json(snapshot->state.bound_by_reason, BIND_REASON_COUNT, bind_reason_name)},
        {"ready_wait", histogram_json(&figures->counters)},
    };
    json_t *json = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(json, fields[i].key, fields[i].value);
    json_put(stdout, json);
    putchar('\n');
}
