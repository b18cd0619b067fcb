/* Wait queues keyed by address, as the kernel keeps them for private futexes. The caller makes sure that the
 * words can be read. */
#pragma once

#include "runtime/sched.h"

#define FUTEX_ANY_BITS UINT32_MAX

bool futex_init(void);

/* Returns 0, -EAGAIN if *word != expected, -ETIMEDOUT, or -EINTR. */
long futex_wait(uint32_t *word, uint32_t expected, uint32_t bits, uint64_t deadline);

/* Returns how many it woke, oldest first. */
long futex_wake(uint32_t *word, int most, uint32_t bits);

/* Wakes some and moves some more to `target`. Returns their sum, or -EAGAIN if *word != *expected. */
long futex_requeue(uint32_t *word, const uint32_t *expected, int most_woken, uint32_t *target,
                   int most_moved);

/* The steps of futex_wait, for waiting on several words. */
bool futex_enqueue(struct futex_waiter *waiter, uint32_t *word, uint32_t expected, uint32_t bits, bool *done);
/* Returns whether it was woken. */
bool futex_dequeue(struct futex_waiter *waiter);
