#include "runtime/lock.h"

#include "runtime/arch/x86_64/cpu.h"
#include "runtime/clock.h"

#include <limits.h>
#include <linux/futex.h>

enum { SPINS = 200, LONGEST_NAP_US = 1000 };

/* Napping, in place of being woken, makes a release one plain store. The nap is a futex wait because any
 * seccomp filter that allows threads allows that. */
NOINLINE void back_off(unsigned *turns)
{
    if (++*turns < SPINS) {
        cpu_relax();
        return;
    }
    uint32_t unchanging = 0;
    struct timespec nap =
        time_to_timespec(LESSER(*turns - SPINS + 1, (unsigned)LONGEST_NAP_US) * MICROSECOND);
    sys(futex, &unchanging, FUTEX_WAIT_PRIVATE, 0, &nap);
}

NOINLINE void lock_contended(struct lock *lock)
{
    unsigned turns = 0;
    while (load_relaxed(&lock->held) || exchange(&lock->held, 1))
        back_off(&turns);
}

bool kernel_wait(uint32_t *word, uint32_t value, uint64_t deadline)
{
    struct timespec until = time_to_timespec(deadline);
    return sys(futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, deadline == NEVER ? NULL : &until, NULL,
               FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT;
}

void kernel_wake(uint32_t *word)
{
    sys(futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}
