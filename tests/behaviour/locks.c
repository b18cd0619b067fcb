/* libc's locks within a process, and robust, priority-inheriting and shared ones between processes. */
#include "tests/behaviour/check.h"

#include <sys/mman.h>

enum { THREADS = 6, ROUNDS = 300, SHARED_FD = 100 };
enum { RECURSIVE = 1, ERRORCHECK = 2, ROBUST = 4, INHERIT = 8, SHARED = 16 };

static struct state {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    pthread_rwlock_t rwlock;
    pthread_barrier_t barrier;
    sem_t semaphores[2];
    long total;
    atomic_int step;
} * state;

static void map_state(void)
{
    state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
    CHECK(state != MAP_FAILED);
}

static void init_mutex(pthread_mutex_t *mutex, int kind)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (kind & (RECURSIVE | ERRORCHECK))
        pthread_mutexattr_settype(&attributes,
                                  kind & RECURSIVE ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setrobust(&attributes, kind & ROBUST ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED);
    pthread_mutexattr_setprotocol(&attributes, kind & INHERIT ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
    pthread_mutexattr_setpshared(&attributes, !!(kind & SHARED));
    CHECK_ZERO(pthread_mutex_init(mutex, &attributes));
}

static void prepare(int kind)
{
    pthread_condattr_t condition;
    pthread_rwlockattr_t rwlock;
    OK(dup2(OK(memfd_create("state", 0)), SHARED_FD));
    OK(ftruncate(SHARED_FD, sizeof *state));
    map_state();
    init_mutex(&state->mutex, kind);
    pthread_condattr_init(&condition);
    pthread_condattr_setpshared(&condition, !!(kind & SHARED));
    CHECK_ZERO(pthread_cond_init(&state->condition, &condition));
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, !!(kind & SHARED));
    CHECK_ZERO(pthread_rwlock_init(&state->rwlock, &rwlock));
    for (int i = 0; i < 2; i++)
        OK(sem_init(&state->semaphores[i], !!(kind & SHARED), 0));
}

static void lock(void)
{
    CHECK_ZERO(pthread_mutex_lock(&state->mutex));
}

static void unlock(void)
{
    CHECK_ZERO(pthread_mutex_unlock(&state->mutex));
}

static void increment_slowly(int round)
{
    long seen = state->total;
    if (round % 32 == 0)
        usleep(20);
    state->total = seen + 1;
}

static void add_under_locks(int index)
{
    for (int round = 0; round < ROUNDS; round++) {
        lock();
        increment_slowly(round + index);
        unlock();
    }
}

static void add_in_threads(void)
{
    run_group(THREADS, add_under_locks);
}

static void contend(int kind)
{
    prepare(kind);
    add_in_threads();
    CHECK_EQ(state->total, THREADS * ROUNDS);
}

CASE(plain_mutex)
{
    contend(0);
}
CASE(recursive_mutex)
{
    contend(RECURSIVE);
}
CASE(errorcheck_mutex)
{
    contend(ERRORCHECK);
}
CASE_WITH(robust_mutex, MAY_BIND)
{
    contend(ROBUST);
}
CASE_WITH(inheriting_mutex, MAY_BIND)
{
    contend(INHERIT);
}

static void fail_to_take_it(void)
{
    struct timespec deadline = deadline_ms(CLOCK_REALTIME, SHORT_MS);
    CHECK_EQ(pthread_mutex_trylock(&state->mutex), EBUSY);
    CHECK_EQ(pthread_mutex_timedlock(&state->mutex, &deadline), ETIMEDOUT);
    CHECK_EQ(pthread_mutex_unlock(&state->mutex), EPERM);
}

CASE(ownership)
{
    prepare(ERRORCHECK);
    lock();
    run_thread(fail_to_take_it);
    CHECK_EQ(pthread_mutex_lock(&state->mutex), EDEADLK);
    unlock();
}

static void take_turns(int index)
{
    lock();
    for (int round = 0; round < ROUNDS / THREADS; round++) {
        while (state->total % THREADS != index)
            CHECK_ZERO(pthread_cond_wait(&state->condition, &state->mutex));
        state->total++;
        CHECK_ZERO(pthread_cond_broadcast(&state->condition));
    }
    unlock();
}

CASE(condition_variable)
{
    prepare(0);
    run_group(THREADS, take_turns);
}
CASE_WITH(condition_variable_with_robust_inheriting_mutex, MAY_BIND)
{
    prepare(ROBUST | INHERIT);
    run_group(THREADS, take_turns);
}

CASE(condition_variable_times_out)
{
    struct timespec deadline = deadline_ms(CLOCK_MONOTONIC, SHORT_MS);
    prepare(ERRORCHECK);
    lock();
    CHECK_EQ(pthread_cond_clockwait(&state->condition, &state->mutex, CLOCK_MONOTONIC, &deadline), ETIMEDOUT);
    unlock();
}

static void read_and_write(int index)
{
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_ZERO(pthread_rwlock_wrlock(&state->rwlock));
        increment_slowly(round + index);
        CHECK_ZERO(pthread_rwlock_unlock(&state->rwlock));
        CHECK_ZERO(pthread_rwlock_rdlock(&state->rwlock));
        CHECK_ZERO(pthread_rwlock_unlock(&state->rwlock));
    }
}

static void read_and_write_in_threads(void)
{
    run_group(THREADS, read_and_write);
}

CASE(rwlock)
{
    prepare(0);
    read_and_write_in_threads();
    CHECK_EQ(state->total, THREADS * ROUNDS);
}

static void initialise_slowly(void)
{
    settle();
    state->step++;
}

static void march(int unused)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)unused;
    CHECK_ZERO(pthread_once(&once, initialise_slowly));
    for (int round = 1; round <= ROUNDS; round++) {
        state->step++;
        pthread_barrier_wait(&state->barrier);
        CHECK_EQ(state->step, 1 + round * THREADS);
        pthread_barrier_wait(&state->barrier);
    }
}

CASE(once_and_barrier)
{
    prepare(0);
    CHECK_ZERO(pthread_barrier_init(&state->barrier, NULL, THREADS));
    run_group(THREADS, march);
}

static void hand_off(int side)
{
    for (int round = 0; round < 10 * ROUNDS; round++) {
        OK(sem_post(&state->semaphores[!side]));
        OK(sem_wait(&state->semaphores[side]));
    }
}

CASE(semaphore_hand_off)
{
    prepare(0);
    run_group(2, hand_off);
}

static void hold_for_a_while(void)
{
    lock();
    state->step = 1;
    settle();
}

static void inherit_from_the_dead(void)
{
    WAIT_UNTIL(state->step == 1);
    CHECK_EQ(pthread_mutex_lock(&state->mutex), EOWNERDEAD);
    CHECK_ZERO(pthread_mutex_consistent(&state->mutex));
    unlock();
}

CASE_WITH(robust_owner_exits, MAY_BIND)
{
    prepare(ROBUST);
    start(hold_for_a_while);
    inherit_from_the_dead();
}
CASE_WITH(robust_inheriting_owner_exits, MAY_BIND)
{
    prepare(ROBUST | INHERIT);
    start(hold_for_a_while);
    inherit_from_the_dead();
}

static void hold_and_die(void)
{
    hold_for_a_while();
    kill(getpid(), SIGKILL);
}

static void die_on_a_thread(void)
{
    run_thread(hold_and_die);
}

static void outlive_owner(int kind)
{
    prepare(kind | ROBUST | SHARED);
    pid_t child = start_child(die_on_a_thread);
    inherit_from_the_dead();
    expect_killed(child, SIGKILL);
}

CASE_WITH(robust_owner_is_killed, MAY_BIND)
{
    outlive_owner(0);
}
CASE_WITH(robust_inheriting_owner_is_killed, MAY_BIND)
{
    outlive_owner(INHERIT);
}

MAIN_CASE(recursive_mutex_held_since_before_threads)
{
    prepare(RECURSIVE);
    lock();
    run_thread(fail_to_take_it);
    lock();
    unlock();
    unlock();
}

CASE_WITH(recursive_mutex_held_across_a_robust_one, MAY_BIND)
{
    pthread_mutex_t robust;
    pid_t tid = gettid();
    prepare(RECURSIVE);
    init_mutex(&robust, ROBUST | INHERIT | SHARED);
    lock();
    CHECK_ZERO(pthread_mutex_lock(&robust));
    lock();
    unlock();
    CHECK_ZERO(pthread_mutex_unlock(&robust));
    unlock();
    CHECK_EQ(gettid(), tid);
}

static void wait_for_both_sides(void)
{
    state->step++;
    WAIT_UNTIL(state->step == 2);
}

static void one_side(void)
{
    wait_for_both_sides();
    add_in_threads();
}

AFTER_EXEC(other_side)
{
    map_state();
    one_side();
}

static void exec_with_no_environment(void)
{
    exec_self("other_side", (char *[]){NULL});
}

/* Both sides start their threads in the same order, so that thread ids made up by counting would collide. */
static void contend_with(void (*other)(void), int kind)
{
    prepare(kind | SHARED);
    pid_t child = start_child(other);
    one_side();
    expect_exit(child, 0);
    CHECK_EQ(state->total, 2 * THREADS * ROUNDS);
}

#define BETWEEN_PROCESSES(name, kind)                                                                        \
    CASE_WITH(shared_##name##_with_a_fork, ON_MAIN | MAY_BIND)                                               \
    {                                                                                                        \
        contend_with(one_side, kind);                                                                        \
    }                                                                                                        \
    CASE_WITH(shared_##name##_with_a_stranger, ON_MAIN | MAY_BIND)                                           \
    {                                                                                                        \
        contend_with(exec_with_no_environment, kind);                                                        \
    }

BETWEEN_PROCESSES(mutex, 0)

BETWEEN_PROCESSES(recursive_mutex, RECURSIVE)

BETWEEN_PROCESSES(errorcheck_mutex, ERRORCHECK)

BETWEEN_PROCESSES(robust_mutex, ROBUST)

BETWEEN_PROCESSES(robust_inheriting_mutex, ROBUST | INHERIT)

CASE_WITH(shared_rwlock, ON_MAIN | MAY_BIND)
{
    prepare(SHARED);
    pid_t child = start_child(read_and_write_in_threads);
    read_and_write_in_threads();
    expect_exit(child, 0);
    CHECK_EQ(state->total, 2 * THREADS * ROUNDS);
}

static void take_even_turns(int index)
{
    take_turns(2 * index);
}

static void take_odd_turns(int index)
{
    take_turns(2 * index + 1);
}

static void odd_side(void)
{
    run_group(THREADS / 2, take_odd_turns);
}

CASE_WITH(shared_condition_variable, ON_MAIN | MAY_BIND)
{
    prepare(SHARED | ERRORCHECK);
    pid_t child = start_child(odd_side);
    run_group(THREADS / 2, take_even_turns);
    expect_exit(child, 0);
}

static void hand_back(void)
{
    hand_off(1);
}

CASE(shared_semaphore)
{
    prepare(SHARED);
    pid_t child = start_child(hand_back);
    hand_off(0);
    expect_exit(child, 0);
}
