#include <inttypes.h>

#include "cli/inspect/stats.h"
#include "cli/term.h"

static void print_tally(const char *label, const unsigned *counts, unsigned size,
                        const char *(*name)(unsigned))
{
    g_autofree char *text = tally_text(counts, size, name);
    printf("%-16s %s\n", label, text);
}

static void print_summary(const struct window *window)
{
    const struct figures *figures = &window->after;
    const struct snapshot *snapshot = figures->snapshot;
    g_autofree char *label = term_text(snapshot->target->label);
    term_print(stdout, STYLE_BOLD, "%s: %s on %s, over %s", label,
               count_text(snapshot->tasks->len, "task").text,
               count_text(snapshot->runtime.pool.living, "kernel thread").text,
               duration_text(window_length(window)).text);
    putchar('\n');
    print_tally("Tasks", figures->tasks, TASK_STATE_COUNT, task_state_name);
    print_tally("Waiting for", figures->waits, WAIT_KIND_COUNT, wait_kind_name);
    print_tally("Bound for", figures->bound, BIND_REASON_COUNT, bind_reason_name);
    printf("%-16s %s running or blocked without a worker\n", "Blocking pool",
           count_text(figures->workerless, "task").text);
    printf("%-16s %s\n", "Global queue", count_text(snapshot->runtime.inject.length, "task").text);
}

static void print_workers(const struct window *window)
{
    term_print(stdout, STYLE_BOLD, "\n%-6s %6s %6s %10s %11s", "WORKER", "BUSY", "QUEUE", "RUNS/S",
               "KERNEL TID");
    putchar('\n');
    const struct runtime *copy = &window->after.snapshot->runtime;
    for (unsigned i = 0; i < copy->workers_started; i++) {
        struct worker_figures worker = worker_figures_of(&window->after, i);
        printf("%-6u %5.0f%% %6u %10.0f %11d\n", i, 100 * window_worker_busy(window, i), worker.queue,
               window_worker_runs(window, i), worker.kernel_tid);
    }
    if (copy->workers_started < copy->worker_limit)
        printf("(%u more will start when there is work)\n", copy->worker_limit - copy->workers_started);
}

static void print_counter_heading(const char *title)
{
    term_print(stdout, STYLE_BOLD, "\n%-34s %12s %11s", title, "TOTAL", "PER SECOND");
    putchar('\n');
}

static void print_counter(const struct window *window, const char *name, uint64_t before, uint64_t after)
{
    printf("%-34s %12" PRIu64 " %11.0f\n", name, after, window_rate(window, before, after));
}

static void print_events(const struct window *window)
{
    print_counter_heading("EVENT");
    for (const struct event_kind *kind = event_kinds; kind < event_kinds + EVENT_KINDS; kind++)
        print_counter(window, kind->name, event_count(&window->before, kind),
                      event_count(&window->after, kind));
}

static int by_count(const void *a, const void *b, void *counts)
{
    uint64_t first = ((const uint64_t *)counts)[*(const unsigned *)a];
    uint64_t second = ((const uint64_t *)counts)[*(const unsigned *)b];
    return (first < second) - (first > second);
}

/* Those that are not zero, largest first. */
static void print_causes(const struct window *window, const char *title, const uint64_t *before,
                         const uint64_t *after, unsigned size, const char *(*name)(unsigned))
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < size; i++)
        if (after[i])
            g_array_append_val(order, i);
    g_array_sort_with_data(order, by_count, (void *)after);
    if (order->len)
        print_counter_heading(title);
    for (unsigned i = 0; i < order->len; i++) {
        unsigned cause = g_array_index(order, unsigned, i);
        print_counter(window, name(cause), before[cause], after[cause]);
    }
}

static void print_bucket(const struct window *window, unsigned bucket)
{
    static const char bar[] = "####################";
    const struct counters *before = &window->before.counters, *after = &window->after.counters;
    uint64_t bound = ready_wait_bound(bucket);
    double share = (double)after->ready_wait[bucket] / (double)MAX(ready_wait_samples(after), 1U);
    g_autofree char *name =
        g_strdup_printf("%-5s %5s  %.*s", bound == NEVER ? "over" : "under",
                        duration_text(bound == NEVER ? ready_wait_bound(bucket - 1) : bound).text,
                        (int)(MIN(share, 1.0) * (double)strlen(bar) + 0.5), bar);
    print_counter(window, name, before->ready_wait[bucket], after->ready_wait[bucket]);
}

static void print_histogram(const struct window *window)
{
    const uint64_t *counts = window->after.counters.ready_wait;
    unsigned first = 0, end = READY_WAIT_BUCKETS;
    while (end && !counts[end - 1])
        end--;
    while (first < end && !counts[first])
        first++;
    print_counter_heading("READY TO RUNNING (SAMPLED)");
    for (unsigned bucket = first; bucket < end; bucket++)
        print_bucket(window, bucket);
}

void stats_print_text(const struct window *window)
{
    const struct state *before = &window->before.snapshot->state, *after = &window->after.snapshot->state;
    print_summary(window);
    print_workers(window);
    print_events(window);
    print_causes(window, "CALL THAT LOST ITS WORKER", before->handoffs_by_call, after->handoffs_by_call,
                 CALL_NUMBERS, call_name);
    print_causes(window, "REASON FOR BINDING", before->bound_by_reason, after->bound_by_reason,
                 BIND_REASON_COUNT, bind_reason_name);
    print_histogram(window);
}
