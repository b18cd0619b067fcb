#include "shim/io/timeout.h"

#include "shim/signal/signal.h"
#include "shim/user.h"

enum { MICROSECONDS = SECOND / MICROSECOND };

long timeout_read(struct timeout *timeout, struct call *call, int argument, enum timeout_form form)
{
    long given = call->arg[argument], *value = timeout->value;
    *timeout = (struct timeout){call, &call->arg[argument], form, given, NEVER, 0, {0}};
    if (form == IN_MILLISECONDS && (int)given >= 0)
        timeout->length = (int)given * MILLISECOND;
    if (form == IN_MILLISECONDS || !given)
        return 0;
    if (form == IN_TIMESPEC)
        return user_read_time(&timeout->length, given);
    if (!user_read(&timeout->value, given))
        return -EFAULT;
    struct timespec length = {(time_t)((uint64_t)value[0] + value[1] / MICROSECONDS),
                              value[1] % MICROSECONDS * (long)MICROSECOND};
    timeout->length = time_from_timespec(length);
    return length.tv_sec < 0 || length.tv_nsec < 0 ? -EINVAL : 0;
}

uint64_t timeout_deadline(struct timeout *timeout)
{
    if (!timeout->deadline)
        timeout->deadline = timeout->length == NEVER ? NEVER : time_add(clock_now(), timeout->length);
    return timeout->deadline;
}

static void put(struct timeout *timeout, uint64_t length)
{
    if (timeout->form == IN_MILLISECONDS) {
        *timeout->argument = length == NEVER ? -1 : (long)((length + MILLISECOND - 1) / MILLISECOND);
        return;
    }
    struct timespec parts =
        time_to_timespec(timeout->form == IN_TIMEVAL ? time_add(length, MICROSECOND - 1) : length);
    timeout->value[0] = parts.tv_sec;
    timeout->value[1] = timeout->form == IN_TIMEVAL ? parts.tv_nsec / (long)MICROSECOND : parts.tv_nsec;
    *timeout->argument = length == NEVER ? 0 : (long)timeout->value;
}

/* A kick can end even this. */
long timeout_ask(struct timeout *timeout)
{
    long result;
    put(timeout, 0);
    do
        result = call_quick(timeout->call);
    while (unlikely(result == -EINTR));
    return result;
}

NOINLINE long timeout_block(struct timeout *timeout)
{
    struct call *call = timeout->call;
    uint64_t deadline = timeout_deadline(timeout);
    task_hand_off();
    mask_sync_carrier(call->self);
    for (;;) {
        put(timeout, deadline == NEVER ? NEVER : time_until(deadline, clock_now()));
        long result = call_once(call);
        if (!was_cut_short(call, result))
            return result;
        if (signal_interrupts(call->self))
            return result == RESTART_ALWAYS && !call->self->has_saved_mask ? result : -EINTR;
    }
}

void timeout_write_back(const struct timeout *timeout)
{
    if (timeout->form == IN_MILLISECONDS || !timeout->deadline || timeout->deadline == NEVER)
        return;
    struct timespec left = time_to_timespec(time_until(timeout->deadline, clock_now()));
    left.tv_nsec /= timeout->form == IN_TIMEVAL ? (long)MICROSECOND : 1;
    user_write(timeout->address, &left);
}
