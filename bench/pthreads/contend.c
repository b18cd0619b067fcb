/* Nanoseconds per operation, while every thread repeats it as fast as it can. */
#include "bench/harness/harness.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { READS_PER_WRITE = 16, ROUNDS_PER_COMPUTATION = 1000 };

static alignas(CACHE_LINE) pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t announced = PTHREAD_COND_INITIALIZER, all_heard = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;

/* They differ only in the middle of an update, which no holder of the lock may see. */
static volatile long updates_begun, updates_ended;

static void update(void)
{
    CHECK(updates_begun++ == updates_ended);
    updates_ended++;
}

static int lock_own_mutex(int member, long call)
{
    (void)member, (void)call;
    static __thread pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    CHECK(pthread_mutex_lock(&own) == 0 && pthread_mutex_unlock(&own) == 0);
    return 1;
}

static int lock_mutex(int member, long call)
{
    (void)member, (void)call;
    pthread_mutex_lock(&mutex);
    update();
    pthread_mutex_unlock(&mutex);
    return 1;
}

static int lock_spinlock(int member, long call)
{
    (void)member, (void)call;
    pthread_spin_lock(&spinlock);
    update();
    pthread_spin_unlock(&spinlock);
    return 1;
}

static int lock_rwlock(int member, long call)
{
    if ((member + call) % READS_PER_WRITE == 0) {
        pthread_rwlock_wrlock(&rwlock);
        update();
    } else {
        pthread_rwlock_rdlock(&rwlock);
        CHECK(updates_begun == updates_ended);
    }
    pthread_rwlock_unlock(&rwlock);
    return 1;
}

static int cross_barrier(int member, long call)
{
    (void)member;
    static atomic_long arrivals;
    arrivals++;
    pthread_barrier_wait(&barrier);
    CHECK(arrivals >= (call + 1) * thread_count);
    return 1;
}

static long announced_round = -1, yet_to_hear;

/* Member 0 announces each round and waits until all the others have heard of it. */
static int broadcast(int member, long call)
{
    pthread_mutex_lock(&mutex);
    if (member == 0) {
        announced_round = call;
        yet_to_hear = thread_count - 1;
        pthread_cond_broadcast(&announced);
        while (yet_to_hear > 0)
            pthread_cond_wait(&all_heard, &mutex);
    } else {
        while (announced_round < call)
            pthread_cond_wait(&announced, &mutex);
        CHECK(announced_round == call);
        if (--yet_to_hear == 0)
            pthread_cond_signal(&all_heard);
    }
    pthread_mutex_unlock(&mutex);
    return 1;
}

static int yield(int member, long call)
{
    (void)member, (void)call;
    CHECK(sched_yield() == 0);
    return 1;
}

/* Xorshift never reaches zero from any other state. */
static int compute(int member, long call)
{
    unsigned long state = member + call + 1;
    for (int i = 0; i < ROUNDS_PER_COMPUTATION; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    CHECK(state != 0);
    return 1;
}

static const struct kind {
    const char *name;
    int (*step)(int member, long call);
} kinds[] = {
    {"own-mutex", lock_own_mutex},
    {"mutex", lock_mutex},
    {"spinlock", lock_spinlock},
    {"rwlock", lock_rwlock},
    {"barrier", cross_barrier},
    {"broadcast", broadcast},
    {"yield", yield},
    {"compute", compute},
};

int main(int argc, char **argv)
{
    const struct kind *kind = PARSE_KIND(argc, argv, kinds);
    CHECK(pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE) == 0);
    CHECK(pthread_barrier_init(&barrier, NULL, thread_count) == 0);
    time_team(CLOCK_MONOTONIC, kind->step);
}
