/* DURATION=SECONDS CONNECTIONS=N load run: checked traffic through a thread-per-connection echo server, amid
 * thread churn, signal storms, cancellation, forks and resets.
 *
 * The time is cut into rounds. Every thread of a round must end, so a lost wake-up shows as a hang, and
 * between rounds the descriptors and the memory must be back where they were. */
#include "tests/behaviour/check.h"

#include <dirent.h>
#include <malloc.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
    MOST_CONNECTIONS = 8192,
    LONGEST_MESSAGE = 32 * 1024,
    MOST_MESSAGES = 40,
    CHUNK = 4096,
    SERVER_STACK = 64 * 1024,
    LEAST_ROUNDS = 2,
    LONGEST_ROUND_MS = 10000,
    HANG_S = 120,
    MEMORY_SLACK_KIB = 16 * 1024,
};

static int connections;
static int server;
static atomic_bool stopping;
static atomic_int serving;
static atomic_int client_tids[MOST_CONNECTIONS];
static atomic_uint next_seed;
static struct {
    atomic_long bytes, connections, resets, cancellations, forks;
} totals;

/* Each connection carries its own stream, so a byte that is lost, repeated or misdelivered shows at once. */
static unsigned char next_byte(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 24;
}

static bool send_all(int fd, const unsigned char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        long count = TEMP_FAILURE_RETRY(send(fd, bytes + done, size - done, MSG_NOSIGNAL));
        if (count < 0)
            return false;
        done += count;
    }
    return true;
}

static void *serve(void *connection)
{
    int fd = (int)(intptr_t)connection;
    unsigned char chunk[CHUNK];
    long count;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    do {
        if (fd % 2)
            OK(TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLIN, 0}, 1, FOREVER_MS)));
        count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
    } while (count > 0 && send_all(fd, chunk, count));
    CHECK(count == 0 || errno == ECONNRESET || errno == EPIPE);
    OK(close(fd));
    serving--;
    return NULL;
}

static void accept_connections(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SERVER_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (;;) {
        intptr_t fd = TEMP_FAILURE_RETRY(accept(server, NULL, NULL));
        pthread_t thread;
        if (fd < 0 && errno == EINVAL)
            return;
        OK(fd);
        serving++;
        CHECK_ZERO(pthread_create(&thread, &attributes, serve, (void *)fd));
    }
}

static void exchange(int fd, uint32_t *stream, size_t size, bool await_echo)
{
    unsigned char *message = calloc(size, 1);
    CHECK(message);
    uint32_t expected = *stream;
    for (size_t i = 0; i < size; i++)
        message[i] = next_byte(stream);
    CHECK(send_all(fd, message, size));
    for (size_t left = await_echo ? size : 0; left > 0;) {
        int count = OK(TEMP_FAILURE_RETRY(recv(fd, message, left, size % 2 ? MSG_WAITALL : 0)));
        CHECK(count > 0);
        for (int i = 0; i < count; i++)
            CHECK_EQ(message[i], next_byte(&expected));
        left -= count;
        totals.bytes += count;
    }
    free(message);
}

static void converse(unsigned *seed)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));
    uint32_t stream = rand_r(seed);
    OK(TEMP_FAILURE_RETRY(connect_socket(fd, server)));
    int left = rand_r(seed) % MOST_MESSAGES;
    do {
        exchange(fd, &stream, 1 + rand_r(seed) % (left % 8 ? 200 : LONGEST_MESSAGE), true);
    } while (left-- > 0 && !stopping);
    if (rand_r(seed) % 4 == 0) {
        exchange(fd, &stream, LONGEST_MESSAGE, false);
        OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
        totals.resets++;
    } else {
        OK(shutdown(fd, SHUT_WR));
        CHECK_ZERO(TEMP_FAILURE_RETRY(read(fd, &(char){0}, 1)));
    }
    OK(close(fd));
    totals.connections++;
}

static sem_t all_started;

static void be_a_client(int index)
{
    unsigned seed = next_seed++;
    client_tids[index] = gettid();
    OK(TEMP_FAILURE_RETRY(sem_wait(&all_started)));
    do
        converse(&seed);
    while (!stopping);
    client_tids[index] = 0;
}

static void storm(void)
{
    for (unsigned seed = next_seed++; !stopping; usleep(200)) {
        OK(kill(getpid(), SIGUSR2));
        for (int i = 0; i < 8; i++) {
            pid_t tid = client_tids[rand_r(&seed) % connections];
            CHECK(tid == 0 || tgkill(getpid(), tid, i % 2 ? SIGUSR1 : SIGUSR2) == 0 || errno == ESRCH);
        }
    }
}

static struct channel silent;

static void read_silence(void)
{
    CHECK_EQ(TEMP_FAILURE_RETRY(read(silent.near, &(char){0}, 1)), INT32_MIN);
}

static void sleep_long(void)
{
    sleep_ms(FOREVER_MS);
}

static void cancel_threads(void)
{
    while (!stopping) {
        pthread_t victim = start(totals.cancellations % 2 ? read_silence : sleep_long);
        usleep(totals.cancellations % 3 * 500);
        CHECK_ZERO(pthread_cancel(victim));
        CHECK(join(victim) == PTHREAD_CANCELED);
        totals.cancellations++;
    }
}

static void be_a_child(void)
{
    closefrom(3);
    run_thread(do_nothing);
}

static void fork_children(void)
{
    for (; !stopping; settle()) {
        if (totals.forks++ % 2)
            expect_exit(start_child(be_a_child), 0);
        else
            CHECK_ZERO(system("exit 0"));
    }
}

static void run_round(long ms)
{
    void (*const troubles[])(void) = {storm, cancel_threads, fork_children};
    pthread_t threads[LENGTH(troubles)];
    alarm(ms / 1000 + HANG_S);
    stopping = false;
    server = listener(AF_INET, MOST_CONNECTIONS);
    pthread_t acceptor = start(accept_connections);
    start_group(connections, be_a_client);
    for (int i = 0; i < LENGTH(troubles); i++)
        threads[i] = start(troubles[i]);
    long end = now_ms() + ms;
    for (int i = 0; i < connections; i++)
        OK(sem_post(&all_started));
    WAIT_UNTIL(now_ms() >= end);
    stopping = true;
    for (int i = 0; i < LENGTH(troubles); i++)
        join(threads[i]);
    join_group();
    OK(shutdown(server, SHUT_RDWR));
    join(acceptor);
    OK(close(server));
    WAIT_UNTIL(serving == 0);
}

static int open_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;
    CHECK(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static long resident_kib(void)
{
    malloc_trim(0);
    const char *field = strstr(read_text("/proc/self/status"), "VmRSS:");
    return field ? strtol(field + strlen("VmRSS:"), NULL, 10) : 0;
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

MAIN_CASE(run)
{
    long ms = setting("DURATION", 1) * 1000;
    long rounds = ms / LONGEST_ROUND_MS + LEAST_ROUNDS;
    int first_descriptors = 0;
    long first_kib = 0;
    connections = (int)setting("CONNECTIONS", 100);
    CHECK(connections > 0 && connections <= MOST_CONNECTIONS);
    silent = pipe_channel();
    on_signal(SIGUSR1, count_signal, 0);
    on_signal(SIGUSR2, count_signal, SA_RESTART);
    for (int round = 0; round < rounds; round++) {
        run_round(ms / rounds);
        int descriptors = open_descriptors();
        long kib = resident_kib();
        if (round == 0) {
            first_descriptors = descriptors;
            first_kib = kib;
        }
        printf("round %d: %ld bytes, %ld connections, %ld resets, %d signals, %ld cancellations, %ld forks; "
               "%d descriptors, %ld KiB\n",
               round, totals.bytes, totals.connections, totals.resets, signals_counted(),
               totals.cancellations, totals.forks, descriptors, kib);
        fflush(stdout);
        CHECK_EQ(descriptors, first_descriptors);
        CHECK(kib <= first_kib * 3 / 2 + MEMORY_SLACK_KIB);
    }
}
