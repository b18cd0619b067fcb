/* Prometheus's text exposition format. */
#include <inttypes.h>

#include "cli/inspect/stats.h"
#include "cli/term.h"

#define PREFIX "greenshim_"

static void print_header(const char *metric, const char *type, const char *help)
{
    printf("# HELP " PREFIX "%s %s.\n# TYPE " PREFIX "%s %s\n", metric, help, metric, type);
}

static void print_plain(const char *metric, const char *type, const char *help, uint64_t value)
{
    print_header(metric, type, help);
    printf(PREFIX "%s %" PRIu64 "\n", metric, value);
}

static char *label_value(const char *text)
{
    g_autofree char *printable = term_text(text);
    GString *value = g_string_new(printable);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    return g_string_free(value, false);
}

static void print_info(const struct snapshot *snapshot)
{
    g_autofree char *command = label_value(snapshot->target->command);
    g_autofree char *version = label_value(snapshot->state.version);
    print_header("info", "gauge", "The process and its library");
    printf(PREFIX "info{pid=\"%d\",command=\"%s\",version=\"%s\"} 1\n", snapshot->target->pid, command,
           version);
}

static void print_tallies(const struct figures *figures)
{
    const struct {
        const char *metric, *label, *help;
        const unsigned *counts;
        unsigned first, size;
        const char *(*name)(unsigned);
    } tallies[] = {
        {"tasks", "state", "Tasks by state", figures->tasks, 0, TASK_STATE_COUNT, task_state_name},
        {"waiting_tasks", "kind", "Tasks by what they wait for", figures->waits, 1, WAIT_KIND_COUNT,
         wait_kind_name},
        {"bound_tasks", "reason", "Tasks with a kernel thread of their own", figures->bound, 1,
         BIND_REASON_COUNT, bind_reason_name},
        {"kernel_threads", "role", "Kernel threads by role", figures->carriers, 1, CARRIER_ROLE_COUNT,
         carrier_role_name},
    };
    for (typeof(&tallies[0]) tally = tallies; tally < tallies + G_N_ELEMENTS(tallies); tally++) {
        print_header(tally->metric, "gauge", tally->help);
        for (unsigned i = tally->first; i < tally->size; i++)
            printf(PREFIX "%s{%s=\"%s\"} %u\n", tally->metric, tally->label, tally->name(i),
                   tally->counts[i]);
    }
}

static void print_workers(const struct figures *figures)
{
    const struct runtime *copy = &figures->snapshot->runtime;
    print_plain("worker_limit", "gauge", "Workers that may run in normal times", copy->worker_limit);
    print_header("worker_busy_seconds_total", "counter", "Time for which a worker has not slept");
    for (unsigned i = 0; i < copy->workers_started; i++)
        printf(PREFIX "worker_busy_seconds_total{worker=\"%u\"} %.6f\n", i,
               seconds_of(worker_figures_of(figures, i).busy_time));
    print_header("worker_queue_tasks", "gauge", "Ready tasks in a worker's queue");
    for (unsigned i = 0; i < copy->workers_started; i++)
        printf(PREFIX "worker_queue_tasks{worker=\"%u\"} %u\n", i, worker_figures_of(figures, i).queue);
    print_plain("global_queue_tasks", "gauge", "Ready tasks in the global queue", copy->inject.length);
    print_plain("tasks_without_worker", "gauge", "Tasks that run or are blocked in the blocking pool",
                figures->workerless);
}

static void print_events(const struct figures *figures)
{
    for (const struct event_kind *kind = event_kinds; kind < event_kinds + EVENT_KINDS; kind++) {
        g_autofree char *metric = g_strconcat(kind->name, "_total", NULL);
        print_plain(metric, "counter", kind->meaning, event_count(figures, kind));
    }
}

static void print_causes(const char *metric, const char *label, const char *help, const uint64_t *counts,
                         unsigned size, const char *(*name)(unsigned))
{
    print_header(metric, "counter", help);
    for (unsigned i = 0; i < size; i++)
        if (counts[i])
            printf(PREFIX "%s{%s=\"%s\"} %" PRIu64 "\n", metric, label, name(i), counts[i]);
}

static void print_histogram(const struct counters *counters)
{
    print_header("ready_wait_seconds", "histogram", "A sample of the waits from ready to running");
    uint64_t count = 0;
    for (unsigned i = 0; i < READY_WAIT_BUCKETS; i++) {
        count += counters->ready_wait[i];
        uint64_t bound = ready_wait_bound(i);
        g_autofree char *limit =
            bound == NEVER ? g_strdup("+Inf") : g_strdup_printf("%.10g", seconds_of(bound));
        printf(PREFIX "ready_wait_seconds_bucket{le=\"%s\"} %" PRIu64 "\n", limit, count);
    }
    printf(PREFIX "ready_wait_seconds_sum %.9f\n", seconds_of(counters->ready_wait_total));
    printf(PREFIX "ready_wait_seconds_count %" PRIu64 "\n", count);
}

void stats_print_prometheus(const struct window *window)
{
    const struct figures *figures = &window->after;
    const struct state *copy = &figures->snapshot->state;
    print_info(figures->snapshot);
    print_tallies(figures);
    print_workers(figures);
    print_events(figures);
    print_causes("call_handoffs_total", "call", "Workers handed off or taken during a call",
                 copy->handoffs_by_call, CALL_NUMBERS, call_name);
    print_causes("bindings_total", "reason", "Tasks bound to a kernel thread", copy->bound_by_reason,
                 BIND_REASON_COUNT, bind_reason_name);
    print_histogram(&figures->counters);
}
