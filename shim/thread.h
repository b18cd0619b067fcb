/* What Linux keeps for each thread, kept here for each task. */
#pragma once

#include "runtime/sched.h"
#include "shim/arch/x86_64/frame.h"
#include "shim/signal/types.h"
#include "shim/state.h"

enum {
    ATTEND_SIGNAL = ATTEND_HOST,      /* its own queue, its carrier's inbox or its mask has news */
    ATTEND_SHARED = ATTEND_HOST << 1, /* a signal for the process may be pending that it accepts */
};

/* Fields are the thread's own unless they say otherwise. */
struct thread {
    struct task task;

    struct frame *frame; /* the program's registers at its last call; current unless it runs the program */
    const struct filter *filter; /* its seccomp filters, newest first */
    sigmask mask;                /* others read it */
    sigmask pending;             /* in `queue`; changed under the task's lock */
    sigmask direct; /* signals that its own carrier takes from the kernel; set under the task's lock */
    int *clear_tid;
    void *robust_list;
    bool has_claim;          /* `claim` is a signal whose handler runs next */
    bool has_saved_mask;     /* `mask` is that of a call such as ppoll */
    bool is_creating;        /* it is in pthread_create */
    bool has_own_fds;        /* it has unshared its fd table */
    bool is_exiting;         /* others read it */
    bool is_visiting;        /* it is the main thread, and on the first carrier for a while */
    bool must_confine;       /* see thread_confine; set under the task's lock */
    bool keeps_own_tid;      /* in locks, since there was no kernel thread for it when it first needed one */
    bool is_told_to_set_ids; /* it has entered glibc's handler for SIGSETXID */
    uint8_t slowness;        /* how slow its calls into the kernel have lately been */
    uint8_t real_tid_depth;  /* it is in a lock function that shows glibc its carrier's tid */
    uint16_t bind_reasons;   /* a bit for each enum bind_reason; changed under the task's lock */

    sigmask awaited; /* what its sigwait asks for; others read it */
    sigmask saved_mask;
    struct list queue; /* under the task's lock */
    stack_t altstack;
    struct stack *stack;     /* its own, if the stack cache knows it */
    struct stack *new_stack; /* mapped, and yet to get its guard */
    char *trap_stack;        /* stays with the slot */
    void *scratch;
    size_t scratch_size;
    struct carrier *forked_on; /* where it last started a process */
    unsigned unshared;         /* the CLONE_ flags of what it was created not to share */
    struct claim claim;
};

_Static_assert(offsetof(struct thread, frame) == THREAD_FRAME_OFFSET, "assembly writes this field");

struct shim_carrier {
    struct carrier carrier;
    struct frame leaving; /* where leave_shim resumes */
    uint32_t kicked;      /* for a carrier that waits without a task */
    bool kick_sent;       /* any thread sets */
    sigmask kernel_mask;
    struct signal inbox; /* caught for its task */
    bool inbox_full;
    uint32_t caught; /* counts the signals that have interrupted it, kicks included */
    long *errand; /* a call to make when kicked: its number, and then its result, comes first; any thread sets
                   */
};

static inline struct thread *thread_of(struct task *task)
{
    return (struct thread *)task;
}

static inline struct thread *thread_self(void)
{
    return thread_of(task_self());
}

static inline struct shim_carrier *shim_carrier_self(void)
{
    return (struct shim_carrier *)carrier_self();
}

static inline bool thread_is_main(const struct thread *thread)
{
    return !thread->task.slot;
}

/* The main thread; NULL once it has exited. */
static inline struct thread *thread_main(void)
{
    return thread_of(task_find(task_table.first_tid));
}

/* Whether the caller is the main thread, and the only one. */
bool thread_is_alone(void);

/* The kernel now holds state for the caller on its carrier, which must not end before the caller does. */
void thread_keep_carrier(const struct thread *self);

/* task_find_locked, which also knows a bound thread by its carrier's tid. */
struct thread *thread_find_locked(int tid);
bool thread_is_carrier_tid(int tid);

/* Memory for the length of a call, or NULL. Growing it keeps its contents, and may move it. */
void *thread_scratch(struct thread *self, size_t size);

void threads_init(struct thread *main, struct frame *frame);
void threads_release(void);
void thread_exited(struct task *task);
void thread_forgotten(struct task *task);
