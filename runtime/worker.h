/* A worker is a run queue, a timer wheel and the right to run tasks. Only the carrier that holds it, while
 * pinned, may call these or touch its fields, unless they say otherwise. */
#pragma once

#include "runtime/ring.h"
#include "runtime/task.h"
#include "runtime/wheel.h"

struct worker {
    struct task *lifo;
    uint64_t lifo_parked_at;
    uint64_t lifo_began;  /* when it last took a task from the ring */
    uint32_t lifo_turns;  /* since then */
    uint32_t tick;        /* counts runs; the monitor watches it */
    uint32_t untimed;     /* runs since one was sampled */
    uint32_t mean_slice;  /* ns */
    uint64_t now;         /* when it last read the clock */
    uint64_t slice_start; /* 0 unless this run is being timed */
    uint64_t woke_at;     /* when this timed run first woke a task, or 0 */
    bool chores_due;
    bool asleep; /* the monitor reads it */
    uint16_t index;
    uint32_t random;
    struct task *watched; /* whose wait in the queue is being timed */
    uint32_t poll_tick;   /* by which all that were ready after the last poll have had a run */
    uint64_t polled_at;
    uint64_t gather_until; /* it need not wake for a timer before this */
    uint64_t started_at, slept_at, time_asleep;
    struct task_cache tasks;
    struct carrier *carrier; /* the monitor reads it */

    bool sharing OWN_LINE; /* its queue is worth stealing from; thieves read it */
    bool absorbed;         /* it may not poll soon, so a sleeper must listen in its place */
    uint32_t standing_by;  /* a futex word; whoever clears it hands this worker the token */
    struct ring ring;
    struct wheel wheel OWN_LINE;
    struct task *batch[RING_SLOTS / 2];
} OWN_LINE;

/* Queues a woken task to run next. `waker` is the running task, if it will run on. */
void worker_push_next(struct worker *worker, struct task *task, struct task *waker);
void worker_push_back(struct worker *worker, struct task *task);

/* If its ring is full, moves half to the global queue. */
void worker_make_room(struct worker *worker);

/* Any thread. */
void worker_push_remote(struct task *task);

/* Every run of a task lies between these two. */
void worker_begin_run(struct worker *worker, struct task *task);
void worker_end_run(struct worker *worker, struct task *task);

/* The next task that is at hand; NULL if there is none, or if the idle context has chores to do first. */
struct task *worker_pop(struct worker *worker);

/* For a seeded schedule: any of the tasks that are ready. */
struct task *worker_pop_at_random(struct worker *worker);

/* Returns whether the running task must yield, having had its turn. */
bool worker_end_turn(struct worker *worker);

/* Whether the running task, if it yielded, would only be picked again. */
bool worker_is_undisturbed(struct worker *worker);

/* While it has tasks to run. Events wait in the kernel in order, so taking more before the last have been
 * served would only let their sockets fall out of the cache. */
static inline bool worker_should_poll(const struct worker *worker)
{
    return worker->now - worker->polled_at >= 400 * MICROSECOND &&
           (int32_t)(worker->tick - worker->poll_tick) >= 0;
}

/* In the idle context: does the chores, steals or sleeps until it has a task. NULL once the runtime stops. */
struct task *worker_find_task(struct worker *worker);

/* Any thread. Starts the next worker, if it is within `limit`. */
bool worker_start_another(uint32_t limit);

/* Marks it absorbed, until it runs out of tasks. */
void worker_call_listener(struct worker *worker);

/* Any thread. Gets a sleeping worker to look for tasks. */
void worker_rouse_one(void);

/* An estimate, in ns, that makes a worker share whatever waits behind the task. */
enum { LONG_RUN = 120000 };
