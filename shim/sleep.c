/* Sleeps. */
#include "shim/call.h"
#include "shim/deadline.h"
#include "shim/seed.h"

static long sleep_on(struct call *call, clockid_t clock, bool is_relative, long time_at, long rest_at)
{
    struct deadline deadline;
    long error = time_at ? deadline_read(&deadline, time_at, clock, is_relative) : -EFAULT;
    if (error)
        return error;
    if (unlikely(runtime.seeded))
        seed_delay(call, &deadline);
    while (task_wait(NULL, deadline.monotonic, WAIT_SLEEP, 0) == WAIT_TIMED_OUT)
        if (deadline.clock == CLOCK_MONOTONIC || deadline_has_passed(&deadline))
            return 0;
    uint64_t rest = time_until(deadline.monotonic, clock_now());
    if (!rest)
        return 0;
    return is_relative && rest_at && !user_write_time(rest_at, rest) ? -EFAULT : -EINTR;
}

long on_nanosleep(struct call *call)
{
    return sleep_on(call, CLOCK_MONOTONIC, true, call->arg[0], call->arg[1]);
}

long on_clock_nanosleep(struct call *call)
{
    clockid_t clock = (clockid_t)call->arg[0];
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME && clock != CLOCK_TAI)
        return call_slow(call);
    return sleep_on(call, clock, !(call->arg[1] & TIMER_ABSTIME), call->arg[2], call->arg[3]);
}
