/* Usage: planted NAME [sound]
 * Small programs with a bug that native runs hardly ever show, or with "sound" the same without it. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool sound;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static const char message[] = "a message that is sent whole and may arrive in pieces";
static char received[sizeof message];
static int ends[2], item, taken, transfers, balance = 100;

static void run_both(void *(*one)(void *), void *(*other)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, one, NULL);
    other(NULL);
    pthread_join(thread, NULL);
}

static void *send_message(void *unused)
{
    send(ends[0], message, sizeof message, 0);
    return unused;
}

__attribute__((noinline)) static void *receive_message(void *unused)
{
    size_t got = 0;
    ssize_t n;
    while ((n = read(ends[1], received + got, sizeof received - got)) > 0 && sound &&
           (got += n) < sizeof received)
        continue;
    return unused;
}

static bool short_read(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    run_both(send_message, receive_message);
    return strcmp(received, message) == 0;
}

static bool two_messages(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    run_both(send_message, send_message);
    return read(ends[1], received, sizeof received / 2) <= (ssize_t)sizeof received / 2;
}

static void *produce(void *unused)
{
    pthread_mutex_lock(&first);
    item = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&first);
    return unused;
}

__attribute__((noinline)) static void *consume(void *unused)
{
    pthread_mutex_lock(&first);
    for (bool again = true; !item && again; again = sound)
        pthread_cond_wait(&changed, &first);
    taken = item;
    pthread_mutex_unlock(&first);
    return unused;
}

static bool if_wait(void)
{
    run_both(produce, consume);
    return taken == 1;
}

static void transfer(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    transfers++;
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void *pay(void *unused)
{
    transfer(&first, &second);
    return unused;
}

static void *refund(void *unused)
{
    transfer(sound ? &first : &second, sound ? &second : &first);
    return unused;
}

static bool lock_order(void)
{
    run_both(pay, refund);
    return transfers == 2;
}

static void *withdraw(void *unused)
{
    pthread_mutex_lock(&first);
    bool covered = balance >= 100;
    if (!sound) {
        pthread_mutex_unlock(&first);
        pthread_mutex_lock(&first);
    }
    if (covered)
        balance -= 100;
    pthread_mutex_unlock(&first);
    return unused;
}

static bool check_then_act(void)
{
    run_both(withdraw, withdraw);
    return balance == 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*is_right)(void);
    } programs[] = {{"short-read", short_read},
                    {"two-messages", two_messages}, /* always sound */
                    {"if-wait", if_wait},
                    {"lock-order", lock_order},
                    {"check-then-act", check_then_act}};
    sound = argc > 2 && strcmp(argv[2], "sound") == 0;
    for (size_t i = 0; argc > 1 && i < sizeof programs / sizeof *programs; i++) {
        if (strcmp(argv[1], programs[i].name) != 0)
            continue;
        bool right = programs[i].is_right();
        puts(right ? "right" : "wrong");
        return !right;
    }
    return 2;
}
