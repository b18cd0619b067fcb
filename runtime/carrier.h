/* Carriers are the kernel threads. Those without a worker or a task are the blocking pool. */
#pragma once

#include "runtime/counters.h"
#include "runtime/list.h"
#include "runtime/task.h"

struct worker;

#define CARRIER_ROLES(X)                                                                                     \
    X(CARRIER_GONE, "gone")                                                                                  \
    X(CARRIER_POOL, "pool")       /* holds a worker, or carries a task that lost its worker, or is spare */  \
    X(CARRIER_BOUND, "bound")     /* runs one task, and ends with it */                                      \
    X(CARRIER_SERVICE, "service") /* runs no task: the monitor, or one of the host's */                      \
    X(CARRIER_FIRST, "first")     /* the process's first thread, kept for the first task */

enum carrier_role { CARRIER_ROLES(AS_ENUMERATOR) };

/* What the next context must do for the task that it has replaced. */
enum departure { DEPART_NONE, DEPART_PARK, DEPART_YIELD, DEPART_MOVE, DEPART_EXIT };

enum { CARRIER_STACK_BYTES = 64 * 1024 };

/* Fields are the carrier's own unless they say otherwise. Its memory keeps its type. */
struct carrier {
    struct carrier *self;
    struct task *task; /* NULL in the idle context */
    bool inside;       /* the host's: the task is not in the program's own code */
    bool pinned;       /* it is using its worker; see carrier_pin */
    bool revoking;     /* the monitor is deciding whether to take its worker */
    uint8_t role;      /* changed under the pool's lock */
    uint8_t departure;
    bool in_reactor;       /* it is using the number of one of the reactor's fds */
    bool restricted;       /* it may make no system call but futex on the runtime's behalf */
    bool lasting;          /* it must not retire, for the kernel holds state for it */
    int budget;            /* calls left before its task must yield */
    struct worker *worker; /* also cleared by the monitor, and set by whoever takes it from the pool */
    struct task *previous;
    uintptr_t tls;
    struct float_mode float_mode; /* what its last task left in the CPU */
    uint64_t meter_start;         /* its CPU clock when exact metering began, or 0 */
    struct context *idle;
    struct counters counters;

    int tid;            /* set and cleared by the kernel */
    int last_tid;       /* stays until the thread is known to have left, under the pool's lock */
    uint32_t doorbell;  /* it sleeps on this for a worker or a guest */
    struct task *guest; /* a bound task that is ready to arrive; any thread sets */
    bool spare;         /* in the pool's list, under its lock */
    bool dismissed;     /* bound, and its task has gone */
    struct link link;
    void (*service)(void);
    struct trace_ring *trace;
    struct carrier *older; /* all that ever existed */
};

_Static_assert(offsetof(struct carrier, task) == CARRIER_TASK_OFFSET, "assembly reads this field");
_Static_assert(offsetof(struct carrier, inside) == CARRIER_INSIDE_OFFSET, "assembly writes this field");

struct pool {
    struct lock lock; /* no carrier starts or ends while it is held */
    struct carrier *newest, *first;
    struct list spares, gone;
    uint32_t living, most_living;
    uint32_t wanted; /* spares that bound tasks have asked the monitor for */
} OWN_LINE;

#define for_each_carrier(carrier)                                                                            \
    for (struct carrier *carrier = load_acquire(&runtime.pool.newest); carrier; carrier = carrier->older)

/* Makes the calling thread the first carrier. */
struct carrier *carrier_adopt_first(void);

/* Starts a kernel thread, which inherits the caller's kernel state. Returns 0 or the kernel's error. */
long carrier_start(enum carrier_role role, void (*service)(void), struct carrier **started);

/* A carrier from the pool, which waits to be given a worker or a guest; NULL if none can be had. */
struct carrier *carrier_acquire(enum carrier_role role);
void carrier_give_worker(struct carrier *carrier, struct worker *worker);
void carrier_give_guest(struct carrier *carrier, struct task *task);

/* Ends a bound carrier whose task will not come. */
void carrier_dismiss(struct carrier *carrier);

/* The monitor calls this, to start the spares that bound tasks want. */
void carrier_supply(void);

/* Returns when every kernel thread has left the process, but the caller and the homes of live tasks. The
 * monitor calls it too, since the thread that stops the runtime may be too restricted to wake them. */
void carriers_send_away(void);

/* A stack for the host's signal handlers. */
static inline char *carrier_signal_stack(const struct carrier *carrier)
{
    return (char *)carrier - (size_t)2 * CARRIER_STACK_BYTES;
}
