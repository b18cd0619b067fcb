/* Helpers for time, threads, signals and child processes. */
#include "tests/behaviour/check.h"

#include <sys/mman.h>

enum { MS_PER_S = 1000, GROUP_STACK = 128 * 1024 };

long clock_ns(clockid_t clock)
{
    struct timespec time;
    OK(clock_gettime(clock, &time));
    return time.tv_sec * MS_PER_S * NS_PER_MS + time.tv_nsec;
}

long now_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

struct timespec span_ms(long ms)
{
    return (struct timespec){ms / MS_PER_S, ms % MS_PER_S * NS_PER_MS};
}

struct timespec deadline_ms(clockid_t clock, long ms)
{
    return span_ms(clock_ns(clock) / NS_PER_MS + 1 + ms);
}

void sleep_ms(long ms)
{
    struct timespec left = span_ms(ms);
    while (nanosleep(&left, &left) != 0)
        CHECK_EQ(errno, EINTR);
}

void settle(void)
{
    sleep_ms(SHORT_MS);
}

void compute_for_ms(long cpu_ms)
{
    long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ms * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 20000; i++) {
        }
}

static void *call_body(void *body)
{
    ((void (*)(void))body)();
    return NULL;
}

pthread_t start_with(const pthread_attr_t *attributes, void (*body)(void))
{
    pthread_t thread;
    CHECK_ZERO(pthread_create(&thread, attributes, call_body, (void *)body));
    return thread;
}

pthread_t start(void (*body)(void))
{
    return start_with(NULL, body);
}

void *join(pthread_t thread)
{
    void *result;
    CHECK_ZERO(pthread_join(thread, &result));
    return result;
}

void run_thread(void (*body)(void))
{
    CHECK(join(start(body)) == NULL);
}

void do_nothing(void)
{
}

void pause_forever(void)
{
    for (;;)
        pause();
}

static struct {
    pthread_t *threads;
    int count;
    void (*body)(int);
} group;

static void *call_group_body(void *index)
{
    group.body((int)(intptr_t)index);
    return NULL;
}

void start_group(int count, void (*body)(int))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, GROUP_STACK);
    group.threads = calloc(count, sizeof(pthread_t));
    group.count = count;
    group.body = body;
    for (int i = 0; i < count; i++)
        CHECK_ZERO(pthread_create(&group.threads[i], &attributes, call_group_body, (void *)(intptr_t)i));
}

void join_group(void)
{
    for (int i = 0; i < group.count; i++)
        join(group.threads[i]);
    free(group.threads);
}

void run_group(int count, void (*body)(int))
{
    start_group(count, body);
    join_group();
}

void on_signal(int number, void (*handler)(int), int flags)
{
    OK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

void on_signal_info(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    OK(sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = flags | SA_SIGINFO}, NULL));
}

static atomic_int signal_count;
static atomic_int signalled_thread;

void count_signal(int number)
{
    (void)number;
    signalled_thread = gettid();
    signal_count++;
}

int signals_counted(void)
{
    return signal_count;
}

pid_t last_signalled_thread(void)
{
    return signalled_thread;
}

sigset_t only_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void change_mask(int how, int number)
{
    sigset_t set = only_signal(number);
    CHECK_ZERO(pthread_sigmask(how, &set, NULL));
}

void block_signal(int number)
{
    change_mask(SIG_BLOCK, number);
}

void unblock_signal(int number)
{
    change_mask(SIG_UNBLOCK, number);
}

bool is_blocked(int number)
{
    sigset_t set;
    CHECK_ZERO(pthread_sigmask(SIG_BLOCK, NULL, &set));
    return sigismember(&set, number);
}

bool is_pending(int number)
{
    sigset_t set;
    OK(sigpending(&set));
    return sigismember(&set, number);
}

void interrupt_and_join(pthread_t thread, int number)
{
    settle();
    while (pthread_tryjoin_np(thread, NULL) == EBUSY) {
        CHECK_ZERO(pthread_kill(thread, number));
        sleep_ms(2);
    }
}

pid_t start_child(void (*body)(void))
{
    pid_t child = OK(fork());
    if (child == 0) {
        body();
        _exit(EXIT_SUCCESS);
    }
    return child;
}

static int wait_status(pid_t child)
{
    int status;
    CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    return status & ~WCOREFLAG;
}

void expect_exit(pid_t child, int code)
{
    CHECK_EQ(wait_status(child), W_EXITCODE(code, 0));
}

void expect_killed(pid_t child, int number)
{
    CHECK_EQ(wait_status(child), W_EXITCODE(0, number));
}

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

char **self_command(const char *name)
{
    static __thread char *command[3];
    command[0] = program_invocation_name;
    command[1] = (char *)name;
    return command;
}

void exec_self(const char *name, char **environment)
{
    char **command = self_command(name);
    OK(execve(command[0], command, environment));
}
