/* A deadline on any clock that runs with real time. The runtime's timers know only the monotonic one. */
#pragma once

#include "shim/user.h"

struct deadline {
    uint64_t monotonic;
    uint64_t on_clock;
    clockid_t clock;
};

/* The other clock is read first, so that the answer is never early. */
static inline void deadline_convert(struct deadline *deadline)
{
    uint64_t left = time_until(deadline->on_clock, clock_read(deadline->clock));
    deadline->monotonic = time_add(clock_now(), left);
}

/* From a timespec; a null address means never. Returns 0, -EFAULT or -EINVAL. */
static inline long deadline_read(struct deadline *deadline, long address, clockid_t clock, bool is_relative)
{
    deadline->monotonic = deadline->on_clock = NEVER;
    deadline->clock = is_relative ? CLOCK_MONOTONIC : clock;
    long error = address ? user_read_time(&deadline->on_clock, address) : 0;
    if (!address || error)
        return error;
    if (deadline->clock != CLOCK_MONOTONIC)
        deadline_convert(deadline);
    else
        deadline->monotonic = deadline->on_clock =
            time_add(is_relative ? clock_now() : 0, deadline->on_clock);
    deadline->monotonic = LESSER(deadline->monotonic, NEVER - 1); /* signals treat a timed wait differently */
    return 0;
}

/* After a timeout. If the clock has been set back, the deadline moves. */
static inline bool deadline_has_passed(struct deadline *deadline)
{
    if (clock_read(deadline->clock) >= deadline->on_clock)
        return true;
    deadline_convert(deadline);
    return false;
}
