/* Nanoseconds per item through a bounded queue. Half of the threads put, and half take. */
#include "bench/harness/harness.h"

enum { SLOTS = 16 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t not_full = PTHREAD_COND_INITIALIZER, not_empty = PTHREAD_COND_INITIALIZER;
static unsigned long slots[SLOTS], put_count, taken_count;

static void put(void)
{
    pthread_mutex_lock(&mutex);
    while (put_count - taken_count == SLOTS)
        pthread_cond_wait(&not_full, &mutex);
    slots[put_count % SLOTS] = put_count;
    put_count++;
    pthread_cond_signal(&not_empty);
    pthread_mutex_unlock(&mutex);
}

static void take(void)
{
    pthread_mutex_lock(&mutex);
    while (put_count == taken_count)
        pthread_cond_wait(&not_empty, &mutex);
    CHECK(slots[taken_count % SLOTS] == taken_count);
    taken_count++;
    pthread_cond_signal(&not_full);
    pthread_mutex_unlock(&mutex);
}

static int put_or_take(int member, long call)
{
    (void)call;
    if (member % 2 == 0) {
        put();
        return 0;
    }
    take();
    return 1;
}

int main(int argc, char **argv)
{
    parse_arguments(argc, argv);
    CHECK(thread_count >= 2);
    time_team(CLOCK_MONOTONIC, put_or_take);
}
