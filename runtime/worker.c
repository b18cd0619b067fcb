/* A worker's queues, and when to share them.
 *
 * Waking an idle core costs as much as hundreds of switches, so a worker calls for help only when it expects
 * its queue to wait longer than that. It learns what to expect by timing runs. If it expects wrongly, the
 * monitor steps in. */
#include "runtime/worker.h"

#include "runtime/sched.h"

enum {
    LIFO_TURNS = 64,
    LIFO_TIME = 1000000, /* ns */
    BACKLOG = RING_SLOTS / 4,
    SAMPLE_EVERY = 61,    /* runs; a prime, so that it falls on every task of a cycle in turn */
    ALWAYS_TIMED = 15000, /* ns: a run so long that reading the clock costs it nothing */
    WORTH_MOVING =
        2000, /* ns: a shorter run gains less from another core than its cache lines cost to move */
    WORTH_SHARING = 30000, /* ns of expected wait */
};

/* One long sample may be an interrupt's doing, so it only gets the next run timed too. */
static void blend(uint32_t *estimate, uint64_t sample)
{
    uint32_t most = *estimate < ALWAYS_TIMED ? 2 * ALWAYS_TIMED : LONG_RUN;
    *estimate = (*estimate + (uint32_t)LESSER(sample, (uint64_t)most)) / 2;
}

/* `ahead` is how long the running task is expected to go on. */
static inline void consider_sharing(struct worker *worker, uint32_t ahead)
{
    uint32_t length = ring_length(&worker->ring);
    uint32_t each = worker->mean_slice >= WORTH_MOVING ? worker->mean_slice : 0;
    bool worth_it = length && ahead + (length - 1) * each >= WORTH_SHARING;
    if (worth_it != worker->sharing)
        store_ordered(&worker->sharing, worth_it);
    if (unlikely(worth_it))
        worker_rouse_one();
}

void worker_make_room(struct worker *worker)
{
    if (ring_length(&worker->ring) == RING_SLOTS)
        inject_push(&runtime.inject, worker->batch, ring_take_half(&worker->ring, worker->batch));
}

/* While the global queue has a backlog, tasks line up behind it, or those in it would seldom get a turn. */
static NOINLINE void overflow(struct worker *worker, struct task *task)
{
    worker_make_room(worker);
    inject_push(&runtime.inject, &task, 1);
}

NOINLINE void worker_push_back(struct worker *worker, struct task *task)
{
    task->since = worker->now;
    if (unlikely(!worker->watched)) {
        worker->watched = task;
        task->since = worker->now = clock_now();
    }
    if (unlikely(inject_length(&runtime.inject) > BACKLOG || !ring_push(&worker->ring, task)))
        overflow(worker, task);
}

void worker_push_next(struct worker *worker, struct task *task, struct task *waker)
{
    uint32_t ahead = waker ? waker->tail : 0;
    if (unlikely(worker->slice_start) && !worker->woke_at)
        worker->woke_at = worker->now = clock_now();
    /* Nobody can steal from the LIFO slot, so it is no place behind a task that will run long, unless
     * the wait in the ring is longer still. */
    struct task *displaced = task;
    if (ahead < WORTH_SHARING || runtime.worker_limit == 1 ||
        ring_length(&worker->ring) * worker->mean_slice > ahead) {
        displaced = worker->lifo;
        worker->lifo = task;
        worker->lifo_parked_at = task->since;
        if (unlikely(!worker->watched)) {
            worker->watched = task;
            worker->now = clock_now();
        }
        task->since = worker->now;
    }
    if (displaced) {
        worker_push_back(worker, displaced);
        consider_sharing(worker, ahead + (worker->lifo ? worker->lifo->slice : 0));
    }
}

NOINLINE void worker_push_remote(struct task *task)
{
    task->since = clock_now();
    inject_push(&runtime.inject, &task, 1);
    worker_rouse_one();
}

static NOINLINE void record_wait(struct worker *worker, struct task *task)
{
    worker->now = clock_now();
    uint64_t wait = time_until(worker->now, task->since), units = wait >> READY_WAIT_FIRST_SHIFT;
    struct counters *counters = &carrier_self()->counters;
    counters->ready_wait[LESSER(units ? 64 - __builtin_clzll(units) : 0, READY_WAIT_BUCKETS - 1)]++;
    counters->ready_wait_total += wait;
}

static void begin_timing(struct worker *worker)
{
    worker->slice_start = worker->now = clock_now();
    worker->woke_at = 0;
}

void worker_begin_run(struct worker *worker, struct task *task)
{
    store_relaxed(&worker->tick, worker->tick + 1);
    if (unlikely(task == worker->watched)) {
        record_wait(worker, task);
        worker->watched = (struct task *)worker; /* none, until the next sample is due */
    }
    if (unlikely(++worker->untimed >= SAMPLE_EVERY || task->slice >= ALWAYS_TIMED)) {
        begin_timing(worker);
        if (task->slice >= WORTH_SHARING)
            worker_call_listener(worker);
    }
    if (ring_length(&worker->ring) || worker->sharing)
        consider_sharing(worker, task->slice);
}

static NOINLINE void end_timed_run(struct worker *worker, struct task *task)
{
    enum { WATCH_EVERY = 4 }; /* samples */
    uint64_t now = worker->now = clock_now(), length = now - worker->slice_start;
    worker->slice_start = 0;
    if (!carrier_self()->meter_start)
        task->cpu_time += length;
    blend(&task->slice, length);
    if (worker->woke_at)
        blend(&task->tail, now - worker->woke_at);
    if (worker->untimed >= SAMPLE_EVERY) {
        worker->untimed = 0;
        /* One run that an interrupt has stretched must not count for much. */
        uint32_t most = LESSER(4 * worker->mean_slice + WORTH_MOVING, (uint32_t)LONG_RUN);
        worker->mean_slice = (3 * worker->mean_slice + LESSER(length, (uint64_t)most)) / 4;
        if (worker->tick % WATCH_EVERY == 0)
            worker->watched = NULL;
    }
    worker->chores_due |=
        now >= wheel_next(&worker->wheel) || worker_should_poll(worker) || inject_length(&runtime.inject);
}

void worker_end_run(struct worker *worker, struct task *task)
{
    if (unlikely(worker->slice_start))
        end_timed_run(worker, task);
    else
        task->cpu_time += task->slice;
}

/* Tasks that wake each other must not starve the ring. But one that has waited longer than all in the ring
 * has a right to go first, or the queue for a lock would move only a few places in each round. */
static inline bool is_turn_of_lifo(struct worker *worker)
{
    if (!ring_length(&worker->ring) ||
        (++worker->lifo_turns <= LIFO_TURNS && worker->now - worker->lifo_began < LIFO_TIME))
        return true;
    const struct task *first = ring_peek(&worker->ring, 0);
    return first && worker->lifo_parked_at < load_relaxed(&first->since);
}

struct task *worker_pop(struct worker *worker)
{
    if (unlikely(worker->chores_due))
        return NULL;
    struct task *task = worker->lifo;
    if (task && is_turn_of_lifo(worker)) {
        worker->lifo = NULL;
        return task;
    }
    if (task) {
        worker->lifo = NULL;
        worker_push_back(worker, task);
    }
    worker->lifo_turns = 0;
    worker->lifo_began = worker->now;
    task = ring_pop(&worker->ring);
    const struct task *next = ring_length(&worker->ring) ? ring_peek(&worker->ring, 0) : NULL;
    if (next && is_crowded()) {
        task_prefetch(next);
        const char *later = (const char *)ring_peek(&worker->ring, 1);
        for (size_t at = 0; at <= sizeof(struct task); at += 64) /* and the host's first line */
            __builtin_prefetch(later + at, 1);
    }
    return task;
}

bool worker_end_turn(struct worker *worker)
{
    enum { FEW_CALLS = 4, TURN = 100 * MICROSECOND };
    if (runtime.seeded)
        return false;
    if (!worker->slice_start) {
        if (carrier_self()->budget <= TASK_BUDGET - FEW_CALLS)
            begin_timing(worker);
        return false;
    }
    if (clock_now() - worker->slice_start < TURN)
        return false;
    worker->poll_tick = worker->tick; /* or events would wait for a whole round of such tasks */
    return true;
}

bool worker_is_undisturbed(struct worker *worker)
{
    if (worker->lifo || ring_length(&worker->ring) || inject_length(&runtime.inject))
        return false;
    worker->now = clock_now();
    worker->poll_tick = worker->tick; /* the round is over, even if thieves ran some of it */
    worker->chores_due |= worker->now >= wheel_next(&worker->wheel) || worker_should_poll(worker);
    return !worker->chores_due;
}

struct task *worker_pop_at_random(struct worker *worker)
{
    if (worker->lifo)
        worker_push_back(worker, worker->lifo);
    worker->lifo = NULL;
    uint32_t length = ring_length(&worker->ring);
    for (uint32_t skip = length ? runtime_random() % length : 0; skip; skip--)
        ring_push(&worker->ring, ring_pop(&worker->ring));
    return ring_pop(&worker->ring);
}
