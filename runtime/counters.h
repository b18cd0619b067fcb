/* Statistics. Each carrier keeps its own, so counting shares no cache line; readers add them up. */
#pragma once

#include "runtime/base.h"

/* Bucket 0 counts waits under 1024 ns, and each later one doubles the bound. */
enum { READY_WAIT_BUCKETS = 24, READY_WAIT_FIRST_SHIFT = 10 };

struct counters {
    uint64_t spawns, parks, steals;
    uint64_t handoffs;                       /* workers given up for a slow call */
    uint64_t retakes;                        /* workers taken by the monitor */
    uint64_t traps;                          /* the host's */
    uint64_t ready_wait[READY_WAIT_BUCKETS]; /* a sample of the waits from ready to running */
    uint64_t ready_wait_total;               /* of that sample, ns */
};

static inline void counters_add(struct counters *sum, const struct counters *part)
{
    for (size_t i = 0; i < sizeof *sum / sizeof(uint64_t); i++)
        ((uint64_t *)sum)[i] += load_relaxed((const uint64_t *)part + i);
}
