/* Nanoseconds to pass a token to the next thread of a ring, by a semaphore, a condition or a signal. */
#include "bench/harness/harness.h"

#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>

static struct member {
    alignas(CACHE_LINE) sem_t semaphore;
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    bool has_token;
    _Atomic pthread_t thread; /* Set once the member can be signalled. */
} * members;

static struct timespec far_future;
static sigset_t token_signal, no_signals;

static void wait_on_semaphore(int member)
{
    CHECK(sem_wait(&members[member].semaphore) == 0);
}

static void wait_on_semaphore_timed(int member)
{
    CHECK(sem_timedwait(&members[member].semaphore, &far_future) == 0);
}

static void post_semaphore(int member)
{
    CHECK(sem_post(&members[member].semaphore) == 0);
}

static void wait_on_condition_until(struct member *self, const struct timespec *deadline)
{
    pthread_mutex_lock(&self->mutex);
    while (!self->has_token)
        CHECK((deadline ? pthread_cond_timedwait(&self->condition, &self->mutex, deadline)
                        : pthread_cond_wait(&self->condition, &self->mutex)) == 0);
    self->has_token = false;
    pthread_mutex_unlock(&self->mutex);
}

static void wait_on_condition(int member)
{
    wait_on_condition_until(&members[member], NULL);
}

static void wait_on_condition_timed(int member)
{
    wait_on_condition_until(&members[member], &far_future);
}

static void signal_condition(int member)
{
    pthread_mutex_lock(&members[member].mutex);
    members[member].has_token = true;
    pthread_mutex_unlock(&members[member].mutex);
    pthread_cond_signal(&members[member].condition);
}

static void publish_thread(int member)
{
    if (!members[member].thread) {
        members[member].thread = pthread_self();
        post_semaphore(member);
    }
}

static void wait_for_signal(int member)
{
    publish_thread(member);
    CHECK(sigwaitinfo(&token_signal, NULL) == SIGUSR1);
}

static void wait_for_handler(int member)
{
    publish_thread(member);
    CHECK(sigsuspend(&no_signals) == -1);
}

static void send_signal(int member)
{
    if (!members[member].thread)
        wait_on_semaphore(member);
    CHECK(pthread_kill(members[member].thread, SIGUSR1) == 0);
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

static const struct kind {
    const char *name;
    void (*wait)(int member);
    void (*wake)(int member);
} kinds[] = {
    {"semaphore", wait_on_semaphore, post_semaphore},
    {"timed-semaphore", wait_on_semaphore_timed, post_semaphore},
    {"condition", wait_on_condition, signal_condition},
    {"timed-condition", wait_on_condition_timed, signal_condition},
    {"sigwait", wait_for_signal, send_signal},
    {"handler", wait_for_handler, send_signal},
};

int main(int argc, char **argv)
{
    const struct kind *kind = PARSE_KIND(argc, argv, kinds);
    far_future = to_timespec(read_clock(CLOCK_REALTIME) + 3600 * NS_PER_SECOND);
    members = allocate(thread_count, sizeof *members);
    for (int i = 0; i < thread_count; i++) {
        sem_init(&members[i].semaphore, 0, 0);
        pthread_mutex_init(&members[i].mutex, NULL);
        pthread_cond_init(&members[i].condition, NULL);
    }
    if (kind->wake == send_signal) {
        members[0].thread = pthread_self();
        sigaddset(&token_signal, SIGUSR1);
        pthread_sigmask(SIG_BLOCK, &token_signal, NULL);
        signal(SIGUSR1, do_nothing);
    }
    print_figure(time_ring(kind->wait, kind->wake));
}
