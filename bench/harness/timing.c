/* The three shapes of measurement. Each runs for a time, not a count, since the contenders differ a
 * hundredfold in speed. */
#include "harness.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHORTEST_BATCH_NS = 1000000, CALLS_PER_LOOK_AT_CLOCK = 1024 };

long read_clock(clockid_t clock)
{
    struct timespec now;
    CHECK(clock_gettime(clock, &now) == 0);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

struct timespec to_timespec(long ns)
{
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

void print_figure(double figure)
{
    printf("%.2f\n", figure);
}

double time_loop(void (*step)(void))
{
    step();
    long start = read_clock(CLOCK_MONOTONIC), elapsed = 0, calls = 0, batch = 1;
    do {
        for (long i = 0; i < batch; i++)
            step();
        calls += batch;
        long before = elapsed;
        elapsed = read_clock(CLOCK_MONOTONIC) - start;
        if (elapsed - before < SHORTEST_BATCH_NS)
            batch *= 2;
    } while (elapsed < duration_ns);
    return (double)elapsed / calls;
}

static struct {
    void (*wait)(int member);
    void (*wake)(int member);
    int turn; /* Only the token's holder touches it. */
} ring;

static void pass_token(int member)
{
    CHECK(ring.turn == member);
    ring.turn = member + 1 < thread_count ? member + 1 : 0;
    ring.wake(ring.turn);
}

static void *follow_ring(void *member)
{
    for (;;) {
        ring.wait((long)member);
        pass_token((long)member);
    }
    return NULL;
}

static void lead_one_lap(void)
{
    pass_token(0);
    ring.wait(0);
}

double time_ring(void (*wait)(int member), void (*wake)(int member))
{
    ring.wait = wait;
    ring.wake = wake;
    for (int member = 1; member < thread_count; member++)
        start_thread(follow_ring, member);
    return time_loop(lead_one_lap) / thread_count;
}

static struct {
    clockid_t clock;
    int (*step)(int member, long call);
    pthread_barrier_t start;
    atomic_long **operations; /* Each member's count, which is on its own stack. */
    atomic_long phase_end;
    pthread_mutex_t lock; /* Guards the fields below. */
    enum { STARTING, WARMING_UP, MEASURING } phase;
    long first_operations, first_reading;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER};

static long team_operations(void)
{
    long sum = 0;
    for (int member = 0; member < thread_count; member++)
        sum += atomic_load_explicit(team.operations[member], memory_order_relaxed);
    return sum;
}

/* Returns the length of the phase that begins. */
static long begin_next_phase(void)
{
    if (team.phase == STARTING) {
        team.phase = WARMING_UP;
        return duration_ns / WARM_UP_DIVISOR;
    }
    long operations = team_operations(), reading = read_clock(team.clock);
    if (team.phase == WARMING_UP) {
        team.phase = MEASURING;
        team.first_operations = operations;
        team.first_reading = reading;
    } else if (operations > team.first_operations) {
        print_figure((double)(reading - team.first_reading) / (operations - team.first_operations));
        exit(0);
    }
    return duration_ns;
}

/* The members look too: among thousands of busy threads, the main one may wait seconds for a CPU. */
static void look_at_clock(void)
{
    if (read_clock(CLOCK_MONOTONIC) < team.phase_end)
        return;
    pthread_mutex_lock(&team.lock);
    if (read_clock(CLOCK_MONOTONIC) >= team.phase_end) {
        long length = begin_next_phase();
        team.phase_end = read_clock(CLOCK_MONOTONIC) + length;
    }
    pthread_mutex_unlock(&team.lock);
}

static void *work_in_team(void *member)
{
    atomic_long operations = 0;
    team.operations[(long)member] = &operations;
    pthread_barrier_wait(&team.start);
    for (long call = 0, finished = 0;; call++) {
        if (call % CALLS_PER_LOOK_AT_CLOCK == 0)
            look_at_clock();
        finished += team.step((long)member, call);
        atomic_store_explicit(&operations, finished, memory_order_relaxed);
    }
    return NULL;
}

void time_team(clockid_t clock, int (*step)(int member, long call))
{
    team.clock = clock;
    team.step = step;
    team.operations = allocate(thread_count, sizeof *team.operations);
    CHECK(pthread_barrier_init(&team.start, NULL, thread_count + 1) == 0);
    for (int member = 0; member < thread_count; member++)
        start_thread(work_in_team, member);
    pthread_barrier_wait(&team.start);
    for (;;) {
        look_at_clock();
        struct timespec phase_end = to_timespec(team.phase_end);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &phase_end, NULL);
    }
}
