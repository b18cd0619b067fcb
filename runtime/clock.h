/* Time, in nanoseconds. Deadlines are on CLOCK_MONOTONIC. */
#pragma once

#include "runtime/base.h"

#include <time.h>

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL
#define NEVER UINT64_MAX

/* The vDSO's clock_gettime, if the host has found it. */
extern int (*clock_fast_source)(clockid_t, struct timespec *);

/* 0 for a clock that cannot be read. */
uint64_t clock_read(clockid_t clock);

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline uint64_t time_add(uint64_t a, uint64_t b)
{
    return a + b < a ? NEVER : a + b;
}

static inline uint64_t time_until(uint64_t deadline, uint64_t now)
{
    return deadline > now ? deadline - now : 0;
}

static inline uint64_t time_from_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec >= NEVER / SECOND ? NEVER : time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec time_to_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}
