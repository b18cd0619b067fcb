/* Running out of address space, kernel threads or fds once there are threads. */
#include "tests/behaviour/check.h"

#include <linux/futex.h>
#include <sys/resource.h>

enum { NOBODY = 65534, SPARE_ADDRESS_SPACE = 256 << 20 };
static struct channel channel;
static sem_t go;

static void forbid_kernel_threads(void)
{
    if (geteuid() == 0)
        OK(setuid(NOBODY));
    OK(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}));
}

static void forbid_mappings(void)
{
    OK(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}));
}

static void *return_at_once(void *argument)
{
    return argument;
}

CASE(no_address_space_for_a_stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    rlim_t limit = strtoul(read_text("/proc/self/statm"), NULL, 10) * getpagesize() + SPARE_ADDRESS_SPACE;
    OK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}));
    pthread_attr_init(&attributes);
    CHECK_ZERO(pthread_attr_setstacksize(&attributes, 2L * SPARE_ADDRESS_SPACE));
    CHECK_EQ(pthread_create(&thread, &attributes, return_at_once, NULL), EAGAIN);
    run_thread(settle);
}

static atomic_bool released;

static void spin(int unused)
{
    (void)unused;
    expect(channel.near, "x");
    while (!released) {
    }
}

CASE(spinning_with_no_more_kernel_threads)
{
    enum { SPINNERS = 6 };
    channel = unix_channel_of(SOCK_DGRAM);
    start_group(SPINNERS, spin);
    forbid_kernel_threads();
    for (int i = 0; i < SPINNERS; i++)
        put(channel.far, "x");
    settle();
    released = true;
    join_group();
}

CASE(handler_returns_with_no_address_space)
{
    on_signal(SIGUSR1, count_signal, 0);
    forbid_mappings();
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_EQ(signals_counted(), 1);
}

static atomic_int word;

static void wait_for_word(void)
{
    while (!word)
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

CASE(raw_wake_with_no_address_space)
{
    long result = SYS_futex;
    pthread_t waiter = start(wait_for_word);
    settle();
    forbid_mappings();
    word = 1;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(&word), "S"((long)FUTEX_WAKE_PRIVATE), "d"(1L)
                     : "rcx", "r11", "memory");
    join(waiter);
}

static pthread_mutex_t mutex;

static void hold_for_a_while(void)
{
    OK(sem_wait(&go));
    CHECK_ZERO(pthread_mutex_lock(&mutex));
    word = 1;
    settle();
    CHECK_ZERO(pthread_mutex_unlock(&mutex));
}

static void contend_with_no_more_kernel_threads(const pthread_mutexattr_t *attributes)
{
    CHECK_ZERO(pthread_mutex_init(&mutex, attributes));
    pthread_t holder = start(hold_for_a_while);
    forbid_kernel_threads();
    OK(sem_post(&go));
    WAIT_UNTIL(word);
    CHECK_ZERO(pthread_mutex_lock(&mutex));
    CHECK_ZERO(pthread_mutex_unlock(&mutex));
    join(holder);
}

CASE_WITH(pi_mutex_with_no_more_kernel_threads, ON_MAIN | MAY_BIND)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    CHECK_ZERO(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT));
    contend_with_no_more_kernel_threads(&attributes);
}

CASE_WITH(robust_mutex_with_no_more_kernel_threads, ON_MAIN | MAY_BIND)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    CHECK_ZERO(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
    contend_with_no_more_kernel_threads(&attributes);
}

static void await_alarm(void)
{
    sigset_t set = only_signal(SIGALRM);
    WAIT_UNTIL(sigwaitinfo(&set, NULL) == SIGALRM);
}

CASE_WITH(signal_after_nice_with_no_more_kernel_threads, ON_MAIN | MAY_BIND)
{
    block_signal(SIGALRM);
    pthread_t waiter = start(await_alarm);
    forbid_kernel_threads();
    OK(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1));
    ualarm(SHORT_MS * 1000, 0);
    join(waiter);
}

CASE(time_limit_expires_with_no_more_kernel_threads)
{
    struct timespec limit = span_ms(5L * SHORT_MS);
    forbid_kernel_threads();
    FAILS(syscall(SYS_futex, shared_memory(sizeof word), FUTEX_WAIT, 0, &limit), ETIMEDOUT);
}

CASE(accept_fails_at_once_with_no_free_fd)
{
    int server = listener(AF_INET, 1);
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}));
    while (dup(server) >= 0) {
    }
    FAILS(accept(server, NULL, NULL), EMFILE);
}
