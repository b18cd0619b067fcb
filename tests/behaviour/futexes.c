/* Every futex operation, called directly. */
#include "tests/behaviour/check.h"

#include <limits.h>
#include <linux/futex.h>

enum { WAITERS = 5 };
static atomic_int first;
static atomic_int second;
static atomic_int woken;
static atomic_int *word = &first;
static int privacy = FUTEX_PRIVATE_FLAG;

static long futex(void *address, int operation, long value, const void *timeout, void *other, long third)
{
    return syscall(SYS_futex, address, operation | privacy, value, timeout, other, third);
}

static long wake(void *address, int count)
{
    return OK(futex(address, FUTEX_WAKE, count, NULL, NULL, 0));
}

static long requeue(void *from, void *to, long count)
{
    return OK(futex(from, FUTEX_CMP_REQUEUE, 0, (void *)count, to, 0));
}

static void wait_for_bit(int index)
{
    CHECK_ZERO(futex(word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 1 << index));
    woken |= 1 << index;
}

/* Requeueing counts the waiters, which proves that all are queued. */
static void queue_waiters_on_second(void)
{
    start_group(WAITERS, wait_for_bit);
    for (long moved = 0; moved < WAITERS; moved += requeue(&first, &second, INT_MAX))
        sleep_ms(1);
}

CASE(wake_counts)
{
    queue_waiters_on_second();
    CHECK_ZERO(wake(&first, INT_MAX));
    CHECK_EQ(wake(&second, 2), 2);
    CHECK_EQ(wake(&second, 0), 1);
    CHECK_EQ(wake(&second, INT_MAX), WAITERS - 3);
    join_group();
}

CASE(wake_by_bitset)
{
    queue_waiters_on_second();
    CHECK_EQ(futex(&second, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, 6), 2);
    WAIT_UNTIL(woken == 6);
    CHECK_EQ(wake(&second, INT_MAX), WAITERS - 2);
    join_group();
}

CASE(requeue_wakes_some_and_moves_some)
{
    queue_waiters_on_second();
    FAILS(futex(&second, FUTEX_CMP_REQUEUE, 1, (void *)2, &first, 99), EAGAIN);
    CHECK_EQ(futex(&second, FUTEX_REQUEUE, 1, (void *)2, &first, 0), 3);
    CHECK_EQ(wake(&first, INT_MAX), 2);
    CHECK_EQ(wake(&second, INT_MAX), WAITERS - 3);
    join_group();
}

CASE(wake_op)
{
    queue_waiters_on_second();
    CHECK_ZERO(
        futex(&first, FUTEX_WAKE_OP, 1, (void *)2, &second, FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_NE, 0)));
    CHECK_EQ(second, 5);
    CHECK_EQ(
        futex(&first, FUTEX_WAKE_OP, 1, (void *)2, &second, FUTEX_OP(FUTEX_OP_XOR, 1, FUTEX_OP_CMP_GT, 4)),
        2);
    CHECK_EQ(second, 4);
    CHECK_EQ(futex(&second, FUTEX_WAKE_OP, INT_MAX, NULL, &first,
                   FUTEX_OP((FUTEX_OP_OR | (unsigned)FUTEX_OP_OPARG_SHIFT), 3, FUTEX_OP_CMP_EQ, 9)),
             WAITERS - 2);
    CHECK_EQ(first, 8);
    join_group();
}

CASE(timeouts)
{
    struct timespec time = span_ms(SHORT_MS);
    TAKES_AT_LEAST(SHORT_MS, FAILS(futex(word, FUTEX_WAIT, 0, &time, NULL, 0), ETIMEDOUT));
    TAKES_AT_LEAST(SHORT_MS, time = deadline_ms(CLOCK_MONOTONIC, SHORT_MS);
                   FAILS(futex(word, FUTEX_WAIT_BITSET, 0, &time, NULL, -1), ETIMEDOUT));
    TAKES_AT_LEAST(SHORT_MS, time = deadline_ms(CLOCK_REALTIME, SHORT_MS); FAILS(
                       futex(word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &time, NULL, -1), ETIMEDOUT));
    FAILS(futex(word, FUTEX_WAIT_BITSET, 0, &(struct timespec){0}, NULL, -1), ETIMEDOUT);
    CHECK_ZERO(wake(word, 1));
}

CASE(bad_arguments)
{
    FAILS(futex(word, FUTEX_WAIT, 1, NULL, NULL, 0), EAGAIN);
    FAILS(futex((char *)word + 1, FUTEX_WAIT, 0, NULL, NULL, 0), EINVAL);
    FAILS(futex((char *)word + 1, FUTEX_WAKE, 1, NULL, NULL, 0), EINVAL);
    FAILS(futex(word, FUTEX_WAIT, 0, &(struct timespec){0, -1}, NULL, 0), EINVAL);
    FAILS(futex(word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 0), EINVAL);
    FAILS(futex(word, FUTEX_WAKE_BITSET, 1, NULL, NULL, 0), EINVAL);
    FAILS(futex(word, FUTEX_REQUEUE, -1, NULL, &second, 0), EINVAL);
    FAILS(futex(word, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, NULL, NULL, 0), ENOSYS);
    FAILS(futex(word, 99, 0, NULL, NULL, 0), ENOSYS);
    FAILS(futex(NULL, FUTEX_WAIT, 0, NULL, NULL, 0), EFAULT);
    FAILS(futex(word, FUTEX_WAIT, 0, (void *)1, NULL, 0), EFAULT);
}

static void wait_once(void)
{
    wait_for_bit(0);
}

static void wake_when_queued(void)
{
    WAIT_UNTIL(wake(word, 1) == 1);
}

CASE(shared_operation_on_private_memory)
{
    privacy = 0;
    pthread_t waiter = start(wait_once);
    wake_when_queued();
    join(waiter);
}

CASE(shared_between_processes)
{
    privacy = 0;
    word = shared_memory(sizeof *word);
    pid_t child = start_child(wake_when_queued);
    wait_once();
    expect_exit(child, 0);
}

static void wait_for_either(void)
{
    struct futex_waitv both[] = {{.uaddr = (uintptr_t)&first, .flags = FUTEX_32 | FUTEX_PRIVATE_FLAG},
                                 {.uaddr = (uintptr_t)&second, .flags = FUTEX_32 | FUTEX_PRIVATE_FLAG}};
    CHECK_EQ(syscall(SYS_futex_waitv, both, LENGTH(both), 0, NULL, 0), 1);
}

CASE(waitv)
{
    require(syscall(SYS_futex_waitv, NULL, 0, 0, NULL, 0) == -1 && errno == EINVAL, "futex_waitv");
    pthread_t waiter = start(wait_for_either);
    word = &second;
    wake_when_queued();
    join(waiter);
}

CASE(futex2_wake_meets_futex_wait)
{
    enum { FUTEX2_WAKE = 454, FLAGS = FUTEX_32 | FUTEX_PRIVATE_FLAG };
    require(syscall(FUTEX2_WAKE, word, 1, 1, FLAGS) == 0, "futex_wake");
    pthread_t waiter = start(wait_once);
    WAIT_UNTIL(syscall(FUTEX2_WAKE, word, 1, 1, FLAGS) == 1);
    join(waiter);
}

static long pi(int operation)
{
    return futex(&second, operation, 0, NULL, NULL, 0);
}

static void unlock_as_owner(void)
{
    CHECK_EQ(second & FUTEX_TID_MASK, gettid());
    CHECK_ZERO(pi(FUTEX_UNLOCK_PI));
}

static void contend(void)
{
    FAILS(pi(FUTEX_UNLOCK_PI), EPERM);
    FAILS(pi(FUTEX_TRYLOCK_PI), EAGAIN);
    woken = 1;
    CHECK_ZERO(pi(FUTEX_LOCK_PI));
    unlock_as_owner();
}

CASE_WITH(priority_inheritance, MAY_BIND)
{
    second = gettid();
    FAILS(pi(FUTEX_LOCK_PI), EDEADLK);
    pthread_t contender = start(contend);
    WAIT_UNTIL(woken);
    settle();
    unlock_as_owner();
    join(contender);
    CHECK_ZERO(second);
}

static void wait_to_be_requeued(void)
{
    CHECK_ZERO(futex(&first, FUTEX_WAIT_REQUEUE_PI, 0, NULL, &second, 0));
    unlock_as_owner();
}

CASE_WITH(requeue_to_priority_inheritance, MAY_BIND)
{
    pthread_t waiter = start(wait_to_be_requeued);
    WAIT_UNTIL(OK(futex(&first, FUTEX_CMP_REQUEUE_PI, 1, NULL, &second, 0)) == 1);
    join(waiter);
}
