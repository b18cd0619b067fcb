/* A task is a green thread. Its memory keeps its type, so waking a task that has since exited is only a
 * spurious wake-up of whichever task has its slot. */
#pragma once

#include "runtime/arch/x86_64/cpu.h"
#include "runtime/wheel.h"

/* The word on which parking and waking agree; see "Why no wake-up is lost" in docs/architecture.md. */
enum park_state {
    PARK_AWAKE,
    PARK_NOTIFIED, /* woken since it last resumed: queued, or still running */
    PARK_PARKED,   /* its context is saved, and its waker must queue it */
    PARK_SLEEPING, /* bound, and its carrier sleeps on this word */
};

/* Reasons to interrupt a task. The host defines more, from ATTEND_HOST up. */
enum { ATTEND_MOVE = 1, ATTEND_YIELD = 2, ATTEND_HOST = 4 };

/* What a task waits for, and what `wait_object` is then. */
#define WAIT_KINDS(X)                                                                                        \
    X(WAIT_NONE, "")                                                                                         \
    X(WAIT_FUTEX, "futex")   /* the address of the word */                                                   \
    X(WAIT_READ, "read")     /* the fd */                                                                    \
    X(WAIT_WRITE, "write")   /* the fd */                                                                    \
    X(WAIT_POLL, "poll")     /* the first fd, or -1 */                                                       \
    X(WAIT_SLEEP, "sleep")   /* nothing */                                                                   \
    X(WAIT_SIGNAL, "signal") /* the set that sigwait asks for, or 0 */                                       \
    X(WAIT_CALL, "call")     /* the number of a system call that blocks its carrier */

#define AS_ENUMERATOR(enumerator, text) enumerator,
enum wait_kind { WAIT_KINDS(AS_ENUMERATOR) };

enum { TASK_NAME_SIZE = 16 };

/* A task's place in a futex's queue. */
struct futex_waiter {
    struct link link;
    uint32_t *word; /* changed by a requeue, under both buckets' locks */
    struct task *task;
    bool *done;
    uint32_t bits;
    bool woken; /* the waker's last access, but for `*done` */
};

struct task {
    struct context *context; /* valid while `carrier` is NULL */
    uint32_t park;           /* enum park_state; any thread */
    uint32_t attention;      /* ATTEND_ bits; any thread sets, the task clears */
    struct task *next;       /* in the inject queue or a free list */
    uintptr_t tls;
    struct carrier *carrier; /* where it runs now, if it does */
    struct carrier *home;    /* where it must run, if bound; set under `lock` */
    uint32_t slice;          /* estimated length of a run, ns */
    uint32_t tail;           /* estimated time for which it runs on after waking another task, ns */
    uint8_t wait_kind;
    bool metered; /* its CPU clock has been read, so it is kept exactly */
    int tid;      /* 0 in a free slot; cleared under `lock` */

    uintptr_t wait_object;
    uint64_t wait_deadline;
    uint64_t since;     /* roughly when it last parked or became ready */
    uint64_t cpu_time;  /* of its finished runs, ns */
    struct timer timer; /* this and `waiter` are not on its stack, which a waker would have to fetch first */
    uint64_t cpu_time_reported;
    void (*entry)(struct task *);
    struct lock lock; /* also guards what the host lets other tasks change */
    uint32_t slot, generation;
    uint8_t bound_reason; /* the host's */
    char name[TASK_NAME_SIZE];

    struct futex_waiter waiter OWN_LINE;
    bool futex_done;
} OWN_LINE;

_Static_assert(offsetof(struct task, attention) == TASK_ATTENTION_OFFSET, "assembly reads this field");

#define TASK_STATES(X)                                                                                       \
    X(TASK_RUNNING, "running")                                                                               \
    X(TASK_READY, "ready")                                                                                   \
    X(TASK_PARKED, "parked")                                                                                 \
    X(TASK_BLOCKED, "blocked") /* in the kernel, on a carrier */

enum task_state { TASK_STATES(AS_ENUMERATOR) };

/* Also applied to copies read from another process. */
static inline enum task_state task_state_of(const struct task *task)
{
    if (task->park == PARK_PARKED || task->park == PARK_SLEEPING)
        return TASK_PARKED;
    if (!task->carrier)
        return TASK_READY;
    return task->wait_kind == WAIT_CALL ? TASK_BLOCKED : TASK_RUNNING;
}

/* For the monitor. Zeroes the chunks whose slots are all free, after calling `forget` for each of those. */
void task_table_tidy(void (*forget)(struct task *));

/* With many tasks, a switch costs mostly misses in the TLB and the cache. These start them early, so that
 * they overlap. The second fetches a parked task's nearest frames, and glibc's cancellation state. */
static inline void task_prefetch_pages(const struct task *task)
{
    __builtin_prefetch(load_relaxed(&task->context));
    __builtin_prefetch((const char *)load_relaxed(&task->tls));
}

static inline void task_prefetch(const struct task *task)
{
    enum { LINE = 64, STACK_LINES = 16, CANCEL_STATE = 0x308 };
    const char *stack = (const char *)load_relaxed(&task->context);
    task_prefetch_pages(task);
    __builtin_prefetch((const char *)load_relaxed(&task->tls) + CANCEL_STATE, 1);
#pragma GCC unroll 16
    for (int i = 1; i < STACK_LINES; i++)
        __builtin_prefetch(stack + (ptrdiff_t)i * LINE, 1);
}

enum { TASK_CHUNK_SLOTS = 256, TASK_MOST_SLOTS = 1 << 22 };

/* Above every real tid, and small enough to fit a CPU clock id. The first task keeps its real one. */
enum { TASK_FIRST_TID = 1 << 22, TASK_TID_LIMIT = 1 << 28 };

struct task_table {
    struct task **chunks; /* each holds TASK_CHUNK_SLOTS slots of `slot_size` bytes */
    size_t slot_size;
    uint32_t slots; /* handed out so far */
    int first_tid;
    uint32_t first_generation;
    struct lock lock OWN_LINE;
    struct task *free;
    struct chunk_record *records; /* one for each chunk */
    uint32_t first_vacant;        /* a chunk whose memory has gone back to the system, or 0 */
};

/* A worker's own free slots. */
struct task_cache {
    struct task *free;
    unsigned count;
};

extern struct task_table task_table;

bool task_table_init(size_t slot_size, int first_tid);

/* A task with a new tid, or NULL. The host's part of the slot is zero, or as its last user left it. */
struct task *task_allocate(struct task_cache *cache);
void task_free(struct task_cache *cache, struct task *task);

/* Whether there are more tasks than the nearest caches hold. */
static inline bool is_crowded(void)
{
    return load_relaxed(&task_table.slots) > 128;
}

static inline struct task *task_at(uint32_t slot)
{
    char *chunk = (char *)task_table.chunks[slot / TASK_CHUNK_SLOTS];
    return (struct task *)(chunk + slot % TASK_CHUNK_SLOTS * task_table.slot_size);
}

/* The live task with this tid, with its lock held so that it cannot exit; or NULL. */
struct task *task_find_locked(int tid);

/* The slot that a tid names, whoever has it now; or NULL. */
struct task *task_slot_of(int tid);

/* task_find_locked without the lock: the task may exit at any moment. */
struct task *task_find(int tid);

#define for_each_task(task) for (struct task *task = task_after(NULL); task; task = task_after(task))
struct task *task_after(const struct task *task);
