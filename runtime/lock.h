/* Locks and sleeps between kernel threads. A lock's holder never parks. All-zero memory is unlocked. */
#pragma once

#include "runtime/base.h"

struct lock {
    uint32_t held;
};

void lock_contended(struct lock *lock);

static inline void lock_acquire(struct lock *lock)
{
    if (unlikely(exchange(&lock->held, 1)))
        lock_contended(lock);
}

static inline void lock_release(struct lock *lock)
{
    store_release(&lock->held, 0);
}

/* One turn of a loop that waits for another kernel thread: spins at first, then naps. Start *turns at 0. */
void back_off(unsigned *turns);

/* Blocks the kernel thread while *word == value. Returns false once the deadline has passed. */
bool kernel_wait(uint32_t *word, uint32_t value, uint64_t deadline);
void kernel_wake(uint32_t *word);
