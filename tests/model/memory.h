/* Total store order, as on x86. The running thread's buffered stores are in memory, and are taken out again
 * while it does not run. */
#pragma once

#include "tests/model/model.h"

/* Undoes every store of the last execution, which resets all instrumented code. */
void memory_reset(void);

/* In how many ways the running thread can keep stores to itself when it is preempted. */
int memory_delays(void);

/* Call on the explorer's stack. `delay` runs from 0, for none, to memory_delays(). */
void memory_leave(int delay);
void memory_enter(int thread);

/* A thread's state follows from all that it has observed. */
void memory_observe(uint64_t value);

/* Equal for executions that differ only in the order of independent steps. */
uint64_t memory_fingerprint(void);

/* Call when the second thread starts: what was written before is not thereby shared. */
void memory_share(void);

/* Marks the words that threads have been seen to share. Returns whether there were new ones. */
bool memory_learn_sharing(void);

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    unsigned __int128 product =
        (unsigned __int128)(hash ^ 0x9e3779b97f4a7c15ULL) * ((value + 0x94d049bb133111ebULL) ^ hash << 1);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
