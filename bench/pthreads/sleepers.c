/* Nanoseconds of CPU per wait, for threads that wait 10 ms in a loop. */
#include "bench/harness/harness.h"

#include <errno.h>
#include <poll.h>

enum { WAIT_MS = 10, WAIT_NS = WAIT_MS * 1000000 };

static void by_nanosleep(void)
{
    CHECK(nanosleep(&(struct timespec){.tv_nsec = WAIT_NS}, NULL) == 0);
}

static void by_poll(void)
{
    CHECK(poll(NULL, 0, WAIT_MS) == 0);
}

static void by_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec deadline = to_timespec(read_clock(CLOCK_MONOTONIC) + WAIT_NS);
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
}

static const struct kind {
    const char *name;
    void (*wait)(void);
} kinds[] = {{"nanosleep", by_nanosleep}, {"poll", by_poll}, {"condition", by_condition}}, *kind;

/* One member checks that no wait ends early; if all did, the clock would be part of the cost. */
static int wait_once(int member, long call)
{
    (void)call;
    long start = member == 0 ? read_clock(CLOCK_MONOTONIC) : 0;
    kind->wait();
    CHECK(member != 0 || read_clock(CLOCK_MONOTONIC) - start >= WAIT_NS);
    return 1;
}

int main(int argc, char **argv)
{
    kind = PARSE_KIND(argc, argv, kinds);
    time_team(CLOCK_PROCESS_CPUTIME_ID, wait_once);
}
