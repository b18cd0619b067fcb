#include "runtime/monitor.h"

#include "runtime/memory.h"
#include "runtime/sched.h"

#include <linux/membarrier.h>

#define PERIOD MILLISECOND
#define HURRIED_PERIOD (100 * MICROSECOND) /* while one long task after another holds up a queue */
#define RELAXED_PERIOD (4 * MILLISECOND)
#define TIDY_DELAY SECOND

/* With fewer runs than this in a period, waking the monitor for each is cheaper than letting it tick. */
enum { QUIET_RUNS = 4 };
enum { LOOKS_TO_RELAX = 50 };

static struct {
    uint32_t doorbell;
    bool asleep; /* every worker reads it on waking */
    bool tidying_wanted;
    uint64_t needless_looks; /* since the last retake */
    uint32_t *ticks;         /* each worker's, at the last look */
} monitor OWN_LINE;

bool monitor_init(void)
{
    monitor = (typeof(monitor)){.ticks = memory_take(runtime.worker_limit * sizeof *monitor.ticks)};
    return monitor.ticks;
}

void monitor_summon(void)
{
    fetch_add(&monitor.doorbell, 1);
    kernel_wake(&monitor.doorbell);
}

void monitor_resume(void)
{
    if (unlikely(load_ordered(&monitor.asleep)) && exchange(&monitor.asleep, false))
        monitor_summon();
}

void runtime_request_tidying(void)
{
    if (!load_relaxed(&monitor.tidying_wanted) && !exchange(&monitor.tidying_wanted, true))
        monitor_resume();
}

static void fence_all_carriers(void)
{
    if (runtime.has_membarrier)
        sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

/* After the fence, either the carrier's `pinned` shows here, or it will see `revoking` and wait. */
static bool revoke_worker(struct carrier *carrier, struct worker *worker, uint32_t tick)
{
    store_ordered(&carrier->revoking, true);
    fence_all_carriers();
    bool stuck = !load_acquire(&carrier->pinned) && load_relaxed(&carrier->worker) == worker &&
                 load_relaxed(&worker->tick) == tick;
    struct carrier *spare = stuck ? carrier_acquire(CARRIER_POOL) : NULL;
    struct task *task = carrier->task;
    if (spare) {
        trace(TRACE_RETAKE, task->tid, worker->index, 0);
        carrier_self()->counters.retakes++;
        monitor.needless_looks = 0;
        task->slice = task->tail = LONG_RUN;
        if (!carrier->meter_start) {
            meter_begin(carrier);
            task->cpu_time += LESSER(task->wait_kind == WAIT_CALL ? 0 : PERIOD, carrier->meter_start);
        }
        worker->slice_start = 0;
        worker->now = clock_now();
        worker->chores_due = true;
        store_relaxed(&carrier->worker, NULL);
        carrier_give_worker(spare, worker);
    }
    store_release(&carrier->revoking, false);
    if (spare && runtime.host.retaken)
        runtime.host.retaken(task);
    if (stuck && !spare)
        task_interrupt(task, ATTEND_YIELD); /* the last resort, with no kernel thread to be had */
    return spare;
}

/* A task that is making calls comes back at its next one, which is cheaper than moving its worker. Returns
 * false if it has made none since it began or was last nudged. */
static bool nudge(struct carrier *carrier)
{
    int budget = load_relaxed(&carrier->budget);
    store_relaxed(&carrier->budget, 0);
    monitor.needless_looks = LESSER(monitor.needless_looks, LOOKS_TO_RELAX - 1U);
    return budget > 0 && budget < TASK_BUDGET;
}

/* What one look at the workers found. */
struct survey {
    uint32_t runs;
    bool hurry;
};

static struct survey survey_workers(void)
{
    struct survey survey = {0};
    for (uint32_t i = 0; i < load_acquire(&runtime.workers_started); i++) {
        struct worker *worker = &runtime.workers[i];
        struct carrier *carrier = load_acquire(&worker->carrier);
        uint32_t tick = load_relaxed(&worker->tick), runs = tick - monitor.ticks[i];
        monitor.ticks[i] = tick;
        survey.runs += runs;
        if (runs || !carrier || load_relaxed(&carrier->pinned))
            continue;
        bool holds_up = ring_length(&worker->ring) || inject_length(&runtime.inject);
        if (!holds_up && !load_relaxed(&worker->lifo) && nudge(carrier))
            continue;
        survey.hurry |= revoke_worker(carrier, worker, tick) && holds_up;
    }
    return survey;
}

static bool all_workers_sleep(void)
{
    return load_ordered(&runtime.idle.sleepers) == load_ordered(&runtime.workers_started);
}

/* Returns when to tidy next. */
static uint64_t tidy(uint64_t due, uint64_t now)
{
    if (now >= due) {
        store_ordered(&monitor.tidying_wanted, false);
        if (runtime.host.tidy())
            store_ordered(&monitor.tidying_wanted, true);
        else
            task_table_tidy(runtime.host.task_forgotten);
        due = NEVER;
    }
    return due == NEVER && load_ordered(&monitor.tidying_wanted) ? now + TIDY_DELAY : due;
}

/* Each look takes a percent of a core, so it looks less often at a program that has not needed it lately.
 * Stepping in spoils a seeded schedule. */
static uint64_t period(bool hurry)
{
    if (runtime.seeded)
        return 100 * PERIOD;
    return hurry ? HURRIED_PERIOD : monitor.needless_looks++ < LOOKS_TO_RELAX ? PERIOD : RELAXED_PERIOD;
}

void monitor_run(void)
{
    uint64_t look_at = 0, tidy_at = NEVER;
    for (;;) {
        uint32_t rung = load_acquire(&monitor.doorbell);
        if (load_ordered(&runtime.stopping))
            break;
        carrier_supply();
        if (inject_length(&runtime.inject))
            worker_rouse_one();
        uint64_t now = clock_now();
        if (look_at == NEVER) { /* whatever ran while it slept has only just begun */
            for (uint32_t i = 0; i < load_acquire(&runtime.workers_started); i++)
                monitor.ticks[i] = load_relaxed(&runtime.workers[i].tick);
            store_ordered(&monitor.asleep, false);
            look_at = now + period(false);
        } else if (now >= look_at) {
            struct survey survey = survey_workers();
            look_at = clock_now() + period(survey.hurry);
            if (survey.runs < QUIET_RUNS) {
                store_ordered(&monitor.asleep, true);
                if (all_workers_sleep())
                    look_at = NEVER;
                else
                    store_ordered(&monitor.asleep, false);
            }
        }
        tidy_at = tidy(tidy_at, now);
        kernel_wait(&monitor.doorbell, rung, LESSER(look_at, tidy_at));
    }
    carriers_send_away();
}
