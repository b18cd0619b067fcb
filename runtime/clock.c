#include "runtime/clock.h"

#include "runtime/arch/x86_64/syscall.h"

int (*clock_fast_source)(clockid_t, struct timespec *);

NOINLINE uint64_t clock_read(clockid_t clock)
{
    struct timespec now = {0};
    bool cpu_clock = clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID;
    if (clock_fast_source && !cpu_clock)
        clock_fast_source(clock, &now);
    else
        sys(clock_gettime, clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}
