#include "cli/inspect/figures.h"

#define EVENT(name, meaning)                                                                                 \
    {                                                                                                        \
#name, meaning, offsetof(struct counters, name)                                                      \
    }

const struct event_kind event_kinds[EVENT_KINDS] = {
    EVENT(spawns, "Tasks started"),
    EVENT(parks, "Waits that parked a task"),
    EVENT(steals, "Thefts from another worker's queue"),
    EVENT(handoffs, "Workers handed off before a slow call"),
    EVENT(retakes, "Workers taken from a task that ran or blocked for long"),
    EVENT(traps, "System calls caught at sites that are not patched"),
};

static void tally(unsigned *counts, unsigned size, unsigned index)
{
    if (index < size)
        counts[index]++;
}

static void count_task(struct figures *figures, const struct task *task)
{
    enum task_state is = task_state_of(task);
    figures->tasks[is]++;
    if (is == TASK_PARKED || is == TASK_BLOCKED)
        tally(figures->waits, WAIT_KIND_COUNT, task->wait_kind);
    if (bound_reason_of(task))
        tally(figures->bound, BIND_REASON_COUNT, task->bound_reason);
}

static void count_carrier(struct figures *figures, const struct carrier *carrier)
{
    counters_add(&figures->counters, &carrier->counters);
    tally(figures->carriers, CARRIER_ROLE_COUNT, carrier->role);
    figures->workerless += carrier->role == CARRIER_POOL && carrier->task && !carrier->worker;
}

bool figures_take(struct figures *figures, const struct target *target, char **why)
{
    struct snapshot *snapshot = snapshot_take(target, why);
    if (!snapshot)
        return false;
    *figures = (struct figures){.snapshot = snapshot, .counters = snapshot->state.earlier};
    for (unsigned i = 0; i < snapshot->tasks->len; i++)
        count_task(figures, &((struct task_copy *)snapshot->tasks->pdata[i])->thread.task);
    for (unsigned i = 0; i < snapshot->carriers->len; i++)
        count_carrier(figures, &((struct carrier_copy *)snapshot->carriers->pdata[i])->carrier);
    return true;
}

void figures_clear(struct figures *figures)
{
    g_clear_pointer(&figures->snapshot, snapshot_free);
}

uint64_t ready_wait_bound(unsigned bucket)
{
    return bucket + 1 < READY_WAIT_BUCKETS ? 1ULL << (READY_WAIT_FIRST_SHIFT + bucket) : NEVER;
}

uint64_t ready_wait_samples(const struct counters *counters)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < READY_WAIT_BUCKETS; i++)
        sum += counters->ready_wait[i];
    return sum;
}

/* All zero for a worker that has not started. */
struct worker_figures worker_figures_of(const struct figures *figures, unsigned index)
{
    const struct snapshot *snapshot = figures->snapshot;
    if (index >= snapshot->runtime.workers_started)
        return (struct worker_figures){0};
    const struct worker *worker = &snapshot->workers[index];
    const struct carrier_copy *carrier = snapshot_carrier(snapshot, worker->carrier);
    uint64_t awake_until = flag_is_set(&worker->asleep) ? worker->slept_at : snapshot->now;
    uint32_t queued = ring_length(&worker->ring);
    return (struct worker_figures){
        .busy_time = time_until(awake_until, worker->started_at + worker->time_asleep),
        .runs = worker->tick,
        .queue = MIN(queued, (uint32_t)RING_SLOTS) + (worker->lifo != NULL),
        .kernel_tid = carrier ? carrier->outer_tid : 0,
        .task = carrier ? snapshot_guest_of(snapshot, &carrier->carrier) : 0,
        .is_asleep = flag_is_set(&worker->asleep),
    };
}

bool window_advance(struct window *window, const struct target *target, char **why)
{
    struct figures next;
    if (!figures_take(&next, target, why))
        return false;
    figures_clear(&window->before);
    *window = (struct window){window->after, next};
    return true;
}

void window_clear(struct window *window)
{
    figures_clear(&window->before);
    figures_clear(&window->after);
}

uint64_t window_length(const struct window *window)
{
    return MAX(window->after.snapshot->now - window->before.snapshot->now, MICROSECOND);
}

double window_rate(const struct window *window, uint64_t before, uint64_t after)
{
    return (double)time_until(after, before) / seconds_of(window_length(window));
}

double window_event_rate(const struct window *window, const struct event_kind *kind)
{
    return window_rate(window, event_count(&window->before, kind), event_count(&window->after, kind));
}

double window_worker_busy(const struct window *window, unsigned index)
{
    double busy = window_rate(window, worker_figures_of(&window->before, index).busy_time,
                              worker_figures_of(&window->after, index).busy_time);
    return MIN(busy / (double)SECOND, 1.0);
}

double window_worker_runs(const struct window *window, unsigned index)
{
    int32_t runs = (int32_t)(worker_figures_of(&window->after, index).runs -
                             worker_figures_of(&window->before, index).runs);
    return window_rate(window, 0, MAX(runs, 0));
}
