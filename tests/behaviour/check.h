/* What the behaviour programs share. `PROGRAM CASE` runs one case in a process of its own, so a case may keep
 * its state in globals and need not clean up. `PROGRAM --list` prints each case and its tag.
 *
 * A case must pass however its threads are scheduled: settle() makes the interesting order likely, and
 * nothing may depend on it. */
#ifndef TESTS_BEHAVIOUR_CHECK_H
#define TESTS_BEHAVIOUR_CHECK_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#else
#include <stdatomic.h>
#endif

/* Cases */

enum case_flags {
    ON_MAIN = 1,  /* Runs on the main thread, so it must start another itself. */
    MAY_BIND = 2, /* Uses state that the kernel keeps per thread; listed with the tag "may-bind". */
    UNLISTED = 4, /* The part of another case that runs after an exec. */
};

void add_case(const char *name, void (*body)(void), int flags, const void *parameter);
extern const void *case_parameter;

#define CASE_WITH(name, flags)                                                                               \
    static void case_##name(void);                                                                           \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        add_case(#name, case_##name, flags, NULL);                                                           \
    }                                                                                                        \
    static void case_##name(void)
#define CASE(name) CASE_WITH(name, 0)
#define MAIN_CASE(name) CASE_WITH(name, ON_MAIN)
#define AFTER_EXEC(name) CASE_WITH(name, ON_MAIN | UNLISTED)

/* Checks */

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition, 0, "true"))
#define CHECK_EQ(got, expected) check_equal((long)(got), (long)(expected), #got, __FILE__, __LINE__)
#define CHECK_ZERO(call) check_equal((long)(call), 0, #call, __FILE__, __LINE__)
/* Gives the result of a call that must not be negative. */
#define OK(call) check_ok((long)(call), #call, __FILE__, __LINE__)
#define FAILS(call, error) check_fails((long)(call), error, #call, __FILE__, __LINE__)
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

__attribute__((noreturn)) void check_failed(const char *file, int line, const char *text, long got,
                                            const char *expected);
void check_equal(long got, long expected, const char *text, const char *file, int line);
int check_ok(long got, const char *text, const char *file, int line);
void check_fails(long got, int error, const char *text, const char *file, int line);
/* Skips the case when the machine lacks something. */
void require(bool present, const char *what);

/* Time */

enum { SHORT_MS = 20, FOREVER_S = 3600, FOREVER_MS = FOREVER_S * 1000, NS_PER_MS = 1000000 };

long clock_ns(clockid_t clock);
long now_ms(void);
struct timespec span_ms(long ms);
struct timespec deadline_ms(clockid_t clock, long ms);
void sleep_ms(long ms);
/* Gives other threads time to block. */
void settle(void);
void compute_for_ms(long cpu_ms);

#define WAIT_UNTIL(condition)                                                                                \
    while (!(condition))                                                                                     \
    sleep_ms(1)
#define TAKES_AT_LEAST(ms, statement)                                                                        \
    do {                                                                                                     \
        long began_ = now_ms();                                                                              \
        statement;                                                                                           \
        CHECK(now_ms() - began_ >= (ms));                                                                    \
    } while (0)

/* Threads */

pthread_t start(void (*body)(void));
pthread_t start_with(const pthread_attr_t *attributes, void (*body)(void));
void *join(pthread_t thread);
void run_thread(void (*body)(void));
void do_nothing(void);
void pause_forever(void);
/* One group at a time. Each thread gets its index. */
void start_group(int count, void (*body)(int));
void join_group(void);
void run_group(int count, void (*body)(int));

/* Signals */

void on_signal(int number, void (*handler)(int), int flags);
void on_signal_info(int number, void (*handler)(int, siginfo_t *, void *), int flags);
/* A handler, and what it has seen. */
void count_signal(int number);
int signals_counted(void);
pid_t last_signalled_thread(void);
sigset_t only_signal(int number);
void block_signal(int number);
void unblock_signal(int number);
bool is_blocked(int number);
bool is_pending(int number);
/* Signals the thread until it ends, since any one signal may come before it blocks. */
void interrupt_and_join(pthread_t thread, int number);

/* Descriptors */

/* `near` is the end under test, and the reading end of a pipe. */
struct channel {
    int near;
    int far;
};

struct channel pipe_channel(void);
struct channel fifo_channel(void);
struct channel unix_channel(void);
struct channel unix_channel_of(int type);
struct channel tcp_channel(void);
struct channel udp_channel(void);
struct channel terminal_channel(void);
struct channel reversed(struct channel channel);
/* A stream socket on loopback, or with an abstract name for AF_UNIX. */
int bound_socket(int family, int type);
int listener(int family, int backlog);
int connect_socket(int fd, int server);
int connect_to(int server);
void set_option(int fd, int level, int name, int value);
void set_timeout_ms(int fd, int name, long ms);
void set_nonblocking(int fd, bool on);
bool is_nonblocking(int fd);
int poll_one(int fd, short events, int timeout_ms);
int epoll_of(int fd, uint32_t events);
void put(int fd, const char *text);
/* The text must come in one read. */
void expect(int fd, const char *text);
/* Writes until a further write would block; gives the count. */
long fill(int fd);
char *pattern(size_t size);
void expect_pattern(int fd, size_t size);
/* An unlinked file holding pattern(size), at offset 0. */
int pattern_file(size_t size);
const char *read_text(const char *path);
void send_fd(int socket, int fd);
int receive_fd(int socket);

/* Processes */

pid_t start_child(void (*body)(void));
void expect_exit(pid_t child, int code);
void expect_killed(pid_t child, int number);
void *shared_memory(size_t size);
/* The arguments that make this program run an AFTER_EXEC case. */
char **self_command(const char *name);
void exec_self(const char *name, char **environment);

#ifdef __cplusplus
}
#endif
#endif
