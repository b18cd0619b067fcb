/* Running, parking and waking tasks. */
#pragma once

#include "runtime/runtime.h"

enum { TASK_BUDGET = 128 };

enum wait_result { WAIT_WOKEN, WAIT_TIMED_OUT, WAIT_INTERRUPTED };

void carrier_await_verdict(struct carrier *carrier);

/* Keeps the monitor from taking the carrier's worker, and returns that worker, or NULL if it has none.
 * This is one half of a Dekker handshake whose fence the monitor pays for, with membarrier. */
static inline struct worker *carrier_pin(struct carrier *carrier)
{
    store_relaxed(&carrier->pinned, true);
    if (likely(runtime.has_membarrier))
        compiler_fence();
    else
        full_fence();
    if (unlikely(load_acquire(&carrier->revoking)))
        carrier_await_verdict(carrier);
    return load_relaxed(&carrier->worker);
}

/* The idle context stays pinned. */
static inline void carrier_unpin(struct carrier *carrier)
{
    store_release(&carrier->pinned, !carrier->task);
}

/* A task that will run entry(task) on the given stack and TLS block, once launched. NULL without memory. */
struct task *task_create(void (*entry)(struct task *), void *stack_top, uintptr_t tls);
void task_launch(struct task *task);
/* After a launch. A task that starts many lets them run while their stacks are still in the cache, unless it
 * would wait behind a long queue for that. */
void task_pace_launches(void);
/* For one that will not be launched after all. */
void task_abandon(struct task *task);
_Noreturn void task_exit(void);

/* Waits until *done is set, which may be NULL for never. Whoever sets it must then wake the task. */
enum wait_result task_wait(const bool *done, uint64_t deadline, enum wait_kind kind, uintptr_t object);

/* Any thread. The first has the task run next; the second, after those that are ready now. */
void task_wake(struct task *task);
void task_wake_later(struct task *task);

/* Any thread. Sets `attention` bits and makes the task look at them, wherever it is. */
void task_interrupt(struct task *task, uint32_t attention);

/* Acts on ATTEND_MOVE and ATTEND_YIELD. */
void task_attend(struct task *task);

/* Lets every ready task run first. Returns false if there was none. */
bool task_yield(void);

/* Call for each operation that could have waited. Each page that it moved counts as another, so that what a
 * task has sent is still in the cache when its receiver runs. */
static inline void task_spend_budget_on(uint32_t bytes)
{
    if (unlikely((carrier_self()->budget -= 1 + (int)(bytes / PAGE_BYTES)) < 0))
        task_yield();
}

static inline void task_spend_budget(void)
{
    task_spend_budget_on(0);
}

/* Call where a task takes on new work. It yields if it has had its turn. */
void task_review_turn(void);

/* Before a slow call: the task keeps its carrier, and its worker moves to another. Returns whether it did. */
bool task_hand_off(void);

/* Gives a task a carrier to itself, for good. It moves there before it next runs the program's code. Call
 * with the task's lock held, and then task_go_home. NULL if no kernel thread can be had. */
struct carrier *task_bind(struct task *task);
void task_go_home(struct task *task);

/* The calling task leaves its carrier for the workers, unless it has a `bound_reason` to stay. */
void task_unbind(void);

/* For a carrier's idle context: runs a task until it departs, and finishes a departure. */
void sched_run(struct carrier *carrier, struct task *task);
void sched_settle(struct carrier *carrier);

/* The task's CPU time in ns: an estimate until it is first asked for, and exact from then on. */
uint64_t task_cpu_time(struct task *task);
void meter_begin(struct carrier *carrier);
void meter_end(struct carrier *carrier, struct task *task);
