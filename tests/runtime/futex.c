#include "tests/runtime/harness.h"

#include <limits.h>

SUITE(futex);

/* Neighbours share a bucket. */
static uint32_t words[1024] OWN_LINE;
static uint32_t *const word = &words[0], *const neighbour = &words[1], *const distant = &words[1000];
static uint32_t woken;
static intptr_t last_woken;

static void wait_with_bits(intptr_t bits)
{
    check(futex_wait(word, 0, bits, NEVER) == 0);
    last_woken = bits;
    count_up(&woken);
}

/* Waiter n has the bits n + 1. */
static void queue_waiters(int count)
{
    start_runtime(2);
    for (int i = 0; i < count; i++)
        await_parked(spawn(wait_with_bits, i + 1));
}

static void wait_in_vain(intptr_t unused)
{
    (void)unused;
    check(futex_wait(word, 1, FUTEX_ANY_BITS, NEVER) == -EAGAIN);
    uint64_t deadline = clock_now() + MILLISECOND;
    check(futex_wait(word, 0, FUTEX_ANY_BITS, deadline) == -ETIMEDOUT);
    check(clock_now() >= deadline);
    check(futex_wake(word, INT_MAX, FUTEX_ANY_BITS) == 0);
}

Test(futex, refused_and_timed_out_waits_leave_no_waiter)
{
    run_task(1, wait_in_vain);
}

Test(futex, wakes_the_oldest_first)
{
    queue_waiters(5);
    for (int i = 1; i <= 5; i++) {
        cr_assert_eq(futex_wake(word, 1, FUTEX_ANY_BITS), 1);
        await_count(&woken, i);
        cr_assert_eq(last_woken, i);
    }
    finish_runtime();
}

Test(futex, wakes_only_matching_words_and_bits)
{
    queue_waiters(4);
    cr_assert_eq(futex_wake(neighbour, INT_MAX, FUTEX_ANY_BITS), 0);
    cr_assert_eq(futex_wake(word, INT_MAX, 8), 0);
    cr_assert_eq(futex_wake(word, INT_MAX, 2), 2);
    cr_assert_eq(futex_wake(word, INT_MAX, 5), 2);
    finish_runtime();
}

Test(futex, wakes_a_crowd)
{
    queue_waiters(100);
    cr_assert_eq(futex_wake(word, 17, FUTEX_ANY_BITS), 17);
    await_count(&woken, 17);
    cr_assert_eq(futex_wake(word, INT_MAX, FUTEX_ANY_BITS), 83);
    finish_runtime();
}

Test(futex, requeue_wakes_some_and_moves_some)
{
    queue_waiters(8);
    const uint32_t right = 0, wrong = 1;
    cr_assert_eq(futex_requeue(word, &wrong, 1, distant, 1), -EAGAIN);
    cr_assert_eq(futex_requeue(word, &right, 1, distant, 2), 3);
    cr_assert_eq(futex_requeue(word, NULL, 0, neighbour, 3), 3);
    cr_assert_eq(futex_requeue(word, NULL, 0, word, INT_MAX), 2);
    cr_assert_eq(futex_wake(distant, INT_MAX, FUTEX_ANY_BITS), 2);
    cr_assert_eq(futex_wake(neighbour, INT_MAX, FUTEX_ANY_BITS), 3);
    cr_assert_eq(futex_wake(word, INT_MAX, FUTEX_ANY_BITS), 2);
    finish_runtime();
}

static void wait_for_interrupt(intptr_t unused)
{
    (void)unused;
    check(futex_wait(word, 0, FUTEX_ANY_BITS, NEVER) == -EINTR);
}

static bool take_interrupt(struct task *task)
{
    return exchange(&task->attention, 0);
}

Test(futex, interrupted_waiter_leaves_the_queue_it_was_moved_to)
{
    start_runtime_with((struct runtime_settings){.workers = 1, .host.interrupted = take_interrupt});
    struct task *task = spawn(wait_for_interrupt, 0);
    await_parked(task);
    cr_assert_eq(futex_requeue(word, NULL, 0, distant, 1), 1);
    task_interrupt(task, ATTEND_HOST);
    join_all();
    cr_assert_eq(futex_wake(distant, 1, FUTEX_ANY_BITS), 0);
    finish_runtime();
}

static void wait_on_two(intptr_t unused)
{
    (void)unused;
    struct futex_waiter waiters[2];
    bool done = false;
    check(futex_enqueue(&waiters[0], word, 0, FUTEX_ANY_BITS, &done));
    check(futex_enqueue(&waiters[1], distant, 0, FUTEX_ANY_BITS, &done));
    check(task_wait(&done, NEVER, WAIT_FUTEX, 0) == WAIT_WOKEN);
    check(!futex_dequeue(&waiters[0]));
    check(futex_dequeue(&waiters[1]));
}

Test(futex, waits_on_several_words)
{
    start_runtime(1);
    await_parked(spawn(wait_on_two, 0));
    cr_assert_eq(futex_wake(distant, 1, FUTEX_ANY_BITS), 1);
    finish_runtime();
}

enum { CONTENDERS = 24, ROUNDS = 1000 };
static uint32_t guarded, wakes_sent, wakes_taken;

/* A mutex, contended by tasks that are bound, that lose their workers, and whose waits time out. */
static void contend(intptr_t index)
{
    if (index % 8 == 0)
        bind_self();
    for (int i = 0; i < ROUNDS; i++) {
        while (exchange(word, 1)) {
            uint64_t deadline = index % 3 ? NEVER : clock_now() + i % 50 * MICROSECOND;
            fetch_add(&wakes_taken, futex_wait(word, 1, FUTEX_ANY_BITS, deadline) == 0);
        }
        uint32_t before = guarded;
        if (i % 100 == index)
            task_hand_off();
        if (i % 4 == 0)
            task_yield();
        guarded = before + 1;
        store_ordered(word, 0);
        fetch_add(&wakes_sent, futex_wake(word, 1, FUTEX_ANY_BITS));
    }
}

Test(futex, mutex_loses_no_wake_up)
{
    start_runtime(4);
    spawn_many(contend, CONTENDERS);
    finish_runtime();
    cr_assert_eq(guarded, CONTENDERS * ROUNDS);
    cr_assert_eq(wakes_taken, wakes_sent);
}
