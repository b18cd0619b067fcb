/* CPU clocks, and timers that concern one thread. */
#include "shim/libc.h"
#include "shim/thread/bind.h"
#include "shim/user.h"

#include <sys/resource.h>
#include <sys/time.h>

/* A CPU clock's id is the complement of a tid, shifted over these bits. */
enum { CLOCK_KIND_BITS = 3, CLOCK_PER_THREAD = 4, CLOCK_OF_AN_FD = 3 };

/* The tid in a thread's CPU clock id, or 0 for any other clock. */
static int tid_of_clock(const struct thread *self, clockid_t clock)
{
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        return self->task.tid;
    if (clock >= 0 || !(clock & CLOCK_PER_THREAD) || (clock & CLOCK_OF_AN_FD) == CLOCK_OF_AN_FD)
        return 0;
    int tid = ~(clock >> CLOCK_KIND_BITS);
    return tid ? tid : self->task.tid;
}

long on_clock_query(struct call *call)
{
    int tid = tid_of_clock(call->self, (clockid_t)call->arg[0]);
    struct thread *thread = tid ? thread_find_locked(tid) : NULL;
    if (!thread)
        return call_quick(call);
    lock_release(&thread->task.lock);
    if (call->nr == SYS_clock_getres || (thread == call->self && carrier_self()->restricted)) {
        call->arg[0] = CLOCK_THREAD_CPUTIME_ID;
        return call_quick(call);
    }
    return user_write_time(call->arg[1], task_cpu_time(&thread->task)) ? 0 : -EFAULT;
}

static bool is_for_shim(clockid_t clock)
{
    return unlikely(clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID) &&
           load_relaxed(&is_green);
}

/* The vDSO makes a system call for these clocks, which would trap, or pass the shim by. */
EXPORTED int clock_gettime(clockid_t clock, struct timespec *time)
{
    return is_for_shim(clock) ? (int)libc.syscall(SYS_clock_gettime, clock, time)
                              : NEXT(clock_gettime)(clock, time);
}

EXPORTED int clock_getres(clockid_t clock, struct timespec *time)
{
    return is_for_shim(clock) ? (int)libc.syscall(SYS_clock_getres, clock, time)
                              : NEXT(clock_getres)(clock, time);
}

long on_getrusage(struct call *call)
{
    long error = call_quick(call);
    if (error || (int)call->arg[0] != RUSAGE_THREAD || carrier_self()->restricted)
        return error;
    struct rusage *usage = (struct rusage *)call->arg[1];
    uint64_t used = task_cpu_time(&call->self->task);
    struct timeval times[2] = {{(time_t)(used / SECOND), (suseconds_t)(used % SECOND / MICROSECOND)}};
    return user_write(&usage->ru_utime, &times) ? 0 : -EFAULT;
}

long thread_bind_for_signals(int tid, sigmask signals)
{
    struct thread *thread = thread_find_locked(tid);
    if (!thread)
        return tid;
    struct carrier *home = task_bind(&thread->task);
    long real_tid = home ? home->tid : -EAGAIN;
    if (home)
        store_relaxed(&thread->direct, thread->direct | signals);
    thread_settle_binding(thread, BIND_TIMER, true);
    return real_tid;
}

/* Returns 0 or an error. */
static long translate_clock(struct call *call)
{
    enum { SCHEDULER_CLOCK = CLOCK_PER_THREAD | 2 };
    clockid_t clock = (clockid_t)call->arg[0];
    int tid = tid_of_clock(call->self, clock);
    long real_tid = tid ? thread_bind_for_signals(tid, 0) : 0;
    if (real_tid > 0)
        call->arg[0] = (clockid_t)(~(unsigned)real_tid << CLOCK_KIND_BITS |
                                   (clock < 0 ? clock & ((1 << CLOCK_KIND_BITS) - 1) : SCHEDULER_CLOCK));
    return LESSER(real_tid, 0);
}

long on_timer_create(struct call *call)
{
    struct sigevent event;
    long error = translate_clock(call);
    if (error)
        return error;
    if (call->arg[1] && user_read(&event, call->arg[1]) && event.sigev_notify == SIGEV_THREAD_ID &&
        event.sigev_signo > 0 && event.sigev_signo <= LAST_SIGNAL) {
        long real_tid = thread_bind_for_signals(event._sigev_un._tid, SIGNAL_BIT(event.sigev_signo));
        if (real_tid == -EAGAIN)
            return real_tid;
        event._sigev_un._tid = (int)real_tid;
        call->arg[1] = (long)&event;
    }
    return call_quick(call);
}
