/* A copy of a green process's scheduler, taken while it runs. Each part was true at some moment of the
 * copying, but not all at the same one. Pointers inside the copies are the target's. */
#pragma once

#include "cli/inspect/target.h"
#include "shim/thread.h"

struct task_copy {
    struct thread thread;
    uintptr_t address;
    uint64_t copied_at;
    char name[TASK_NAME_SIZE + 1];
};

struct carrier_copy {
    struct carrier carrier;
    int outer_tid; /* in our pid namespace */
};

struct snapshot {
    struct state state;
    struct runtime runtime;
    const struct target *target;
    uint64_t now;           /* for a core, the latest time that the scheduler had noted */
    struct worker *workers; /* runtime.workers_started of them */
    GPtrArray *carriers;    /* struct carrier_copy, those that are gone included */
    GPtrArray *tasks;       /* struct task_copy */
    GHashTable *carrier_by_address, *task_by_tid, *task_by_tid_word;
};

struct snapshot *snapshot_take(const struct target *target, char **why);
/* With no tasks, which is cheap enough to do hundreds of times a second. */
struct snapshot *snapshot_take_carriers(const struct target *target, char **why);
void snapshot_free(struct snapshot *snapshot);

typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* Each is NULL if there is none. */
struct task_copy *snapshot_task(const struct snapshot *snapshot, int tid);
const struct carrier_copy *snapshot_carrier(const struct snapshot *snapshot, const struct carrier *address);

/* The tid of the task that was on the carrier, or 0. */
int snapshot_guest_of(const struct snapshot *snapshot, const struct carrier *carrier);

/* Copies the task afresh. False, with the copy as it was, if the task has exited. */
bool task_copy_refresh(const struct target *target, struct task_copy *task);

/* Whether the task has neither run nor been woken since it was copied. */
bool task_copy_is_current(const struct target *target, const struct task_copy *task);

static inline int task_tid(const struct task_copy *task)
{
    return task->thread.task.tid;
}

static inline enum task_state task_state(const struct task_copy *task)
{
    return task_state_of(&task->thread.task);
}

/* The time at which the copy was true. */
static inline uint64_t snapshot_task_time(const struct snapshot *snapshot, const struct task_copy *task)
{
    return snapshot->target->core ? snapshot->now : task->copied_at;
}

/* Roughly how long it has been in its state, in ns; NEVER if that is not known. */
uint64_t snapshot_task_age(const struct snapshot *snapshot, const struct task_copy *task);

/* Its CPU time in ns, with the run that is under way. */
uint64_t snapshot_task_cpu_time(const struct snapshot *snapshot, const struct task_copy *task);

/* CLOCK_MONOTONIC, in ns. */
static inline uint64_t monotonic_now(void)
{
    return g_get_monotonic_time() * MICROSECOND;
}
