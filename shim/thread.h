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

    struct frame *frame;   /* the program's registers at its last call; current unless it runs the program */
    struct filter *filter; /* its seccomp filters, newest first */
    sigmask mask;          /* others read it */
    sigmask pending;       /* in `queue`; changed under the task's lock */
    sigmask direct;        /* signals that its own carrier takes from the kernel; set under the task's lock */
    int *clear_tid;
    void *robust_list;
    bool has_claim;            /* `claim` is a signal whose handler runs next */
    bool has_saved_mask;       /* `mask` is that of a call such as ppoll */
    bool is_creating;          /* it is in pthread_create */
    bool has_own_fds;          /* it has unshared its fd table */
    bool has_foreign_tid_word; /* `clear_tid` is not glibc's, so waiters may be in the kernel */
    uint8_t real_tid_depth;    /* it is in a lock function that shows glibc its carrier's tid */
    uint16_t bind_reasons;     /* a bit for each enum bind_reason; changed under the task's lock */

    sigmask awaited; /* what its sigwait asks for; others read it */
    sigmask saved_mask;
    struct list queue; /* under the task's lock */
    stack_t altstack;
    struct stack *stack;     /* its own, if the stack cache knows it */
    struct stack *new_stack; /* mapped, and yet to get its guard */
    char *trap_stack;        /* stays with the slot */
    struct claim claim;
};

struct shim_carrier {
    struct carrier carrier;
    struct frame leaving; /* where leave_shim resumes */
    char *signal_stack_top;
    sigmask kernel_mask;
    struct signal inbox; /* caught for its task */
    bool inbox_full;
    const long *errand; /* a call to make when kicked, number first; any thread sets */
    long errand_result;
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

void threads_init(struct thread *main);
void thread_exited(struct task *task);
_Noreturn void thread_exit(int status);
