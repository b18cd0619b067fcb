/* The futex queues. */
#include "tests/model/scenario.h"

static uint32_t words[64] OWN_LINE;
static uint32_t *const word = &words[0], *const other_word = &words[63];

static void wait_until_set(void)
{
    while (!load_acquire(word))
        futex_wait(word, 0, FUTEX_ANY_BITS, NEVER);
}

SCENARIO(futex_wake_races_with_waits, 3)
{
    start_workers(1);
    spawn(wait_until_set);
    spawn(wait_until_set);
    store_release(word, 1);
    futex_wake(word, 2, FUTEX_ANY_BITS);
    join_all();
}

enum { UNLOCKED, LOCKED, CONTENDED };

static void lock_and_unlock(void)
{
    static uint32_t holders;
    uint32_t unlocked = UNLOCKED;
    if (!compare_swap(word, &unlocked, LOCKED))
        while (exchange(word, CONTENDED) != UNLOCKED)
            futex_wait(word, CONTENDED, FUTEX_ANY_BITS, NEVER);
    check(fetch_add(&holders, 1) == 0);
    task_yield();
    fetch_sub(&holders, 1);
    if (exchange(word, UNLOCKED) == CONTENDED)
        futex_wake(word, 1, FUTEX_ANY_BITS);
}

SCENARIO(mutex_among_three, 2)
{
    start_workers(2);
    spawn(lock_and_unlock);
    spawn(lock_and_unlock);
    lock_and_unlock();
    join_all();
}

static uint64_t deadline;
static long result;

static void wait_until_deadline(void)
{
    result = futex_wait(word, 0, FUTEX_ANY_BITS, deadline);
}

static void reach_the_deadline_of_a_waiter(void)
{
    start_workers(1);
    deadline = clock_now() + MILLISECOND;
    spawn(wait_until_deadline);
    stall_until(deadline);
}

SCENARIO(futex_wake_races_with_a_timeout, 3)
{
    reach_the_deadline_of_a_waiter();
    long woken = futex_wake(word, 1, FUTEX_ANY_BITS);
    join_all();
    check(result == (woken ? 0 : -ETIMEDOUT));
}

SCENARIO(requeue_races_with_a_timeout, 3)
{
    reach_the_deadline_of_a_waiter();
    futex_requeue(word, NULL, 0, other_word, 1);
    long woken = futex_wake(other_word, 1, FUTEX_ANY_BITS);
    join_all();
    check(result == (woken ? 0 : -ETIMEDOUT));
    check(futex_requeue(other_word, NULL, 1, word, 1) + futex_wake(word, 1, FUTEX_ANY_BITS) == 0);
}
