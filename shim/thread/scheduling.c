/* Affinity, priorities and scheduling classes. A thread is bound for them only if it then differs from the
 * rest. */
#include "shim/signal/signal.h"
#include "shim/start/start.h"
#include "shim/thread/bind.h"

#include <linux/ioprio.h>
#include <sched.h>
#include <sys/resource.h>

struct scheduling {
    cpu_set_t cpus;
    uint64_t attributes[7]; /* a struct sched_attr */
    long priority, io_priority;
};

static void read_scheduling(int tid, struct scheduling *into)
{
    *into = (struct scheduling){.priority = sys(getpriority, PRIO_PROCESS, tid),
                                .io_priority = sys(ioprio_get, IOPRIO_WHO_PROCESS, tid)};
    sys(sched_getaffinity, tid, sizeof into->cpus, &into->cpus);
    sys(sched_getattr, tid, into->attributes, sizeof into->attributes, 0);
}

static bool differs_from_pool(int tid)
{
    struct scheduling own, common;
    read_scheduling(tid, &own);
    read_scheduling(pool_tid(), &common);
    return __builtin_memcmp(&own, &common, sizeof own);
}

static long set_scheduling(struct call *call, long *tid)
{
    struct thread *self = call->self;
    if ((!(int)*tid || (int)*tid == self->task.tid) && thread_is_alone())
        shim_stop_and_call(call, NULL);
    struct thread *target = thread_find_locked((int)*tid ? (int)*tid : self->task.tid);
    if (!target)
        return call_quick(call);
    if (thread_is_main(target))
        router_replace();
    struct carrier *home = task_bind(&target->task);
    long result = -ENOMEM;
    if (home) {
        *tid = (int)*tid || home != carrier_self() ? home->tid : 0;
        result = call_quick(call);
    }
    thread_settle_binding(target, BIND_SCHEDULING,
                          home && (carrier_self()->restricted || differs_from_pool(home->tid)));
    return result;
}

long on_set_scheduling(struct call *call)
{
    return set_scheduling(call, &call->arg[0]);
}

static bool names_a_thread(const struct call *call)
{
    bool is_io = call->nr == SYS_ioprio_set || call->nr == SYS_ioprio_get;
    return (int)call->arg[0] == (is_io ? IOPRIO_WHO_PROCESS : PRIO_PROCESS);
}

long on_set_priority(struct call *call)
{
    return names_a_thread(call) ? set_scheduling(call, &call->arg[1]) : call_quick(call);
}

long on_get_priority(struct call *call)
{
    if (names_a_thread(call))
        call->arg[1] = thread_kernel_tid((int)call->arg[1]);
    return call_quick(call);
}

long on_sched_yield(struct call *call)
{
    return task_yield() ? 0 : call_quick(call);
}
