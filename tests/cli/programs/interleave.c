/* Usage: interleave [spin]
 * A sound program that prints the order in which its threads took a lock. On the way they wait on a condition
 * and pass messages through sockets, so that each kind of wake-up has a say in the order.
 * With "spin", the main thread waits for the others without making any call. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { THREADS = 4, LAPS = 30, MESSAGE_BYTES = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static int inboxes[THREADS][2], arrivals;
static _Atomic int laps_run;
static char order[THREADS * LAPS + 1];

static void meet(long self, int lap)
{
    pthread_mutex_lock(&lock);
    order[arrivals++] = (char)('a' + self);
    pthread_cond_broadcast(&arrived);
    while (arrivals < lap * THREADS)
        pthread_cond_wait(&arrived, &lock);
    pthread_mutex_unlock(&lock);
}

static void pass_message(long self)
{
    char message[MESSAGE_BYTES] = {0};
    ssize_t got = 0, n = write(inboxes[(self + 1) % THREADS][0], message, sizeof message);
    while (n > 0 && got < MESSAGE_BYTES)
        got += n = read(inboxes[self][1], message, MESSAGE_BYTES - got);
}

static void *run_laps(void *self)
{
    for (int lap = 0; lap < LAPS; lap++) {
        meet((long)self, lap);
        pass_message((long)self);
        laps_run++;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        socketpair(AF_UNIX, SOCK_STREAM, 0, inboxes[i]);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_laps, (void *)i);
    while (argc > 1 && strcmp(argv[1], "spin") == 0 && laps_run < THREADS * LAPS)
        continue;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts(order);
}
