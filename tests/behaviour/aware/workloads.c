/* Workloads whose cost in kernel threads, wake-ups and traps shows that they ran green. Most fail natively.
 */
#include "tests/behaviour/calls.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

enum {
    IDLE_THREADS = 5000,
    CROWD = 200,
    FEW_KERNEL_THREADS = 8,
    QUIET_MS = 1500,
    ATTEMPTS = 8,
    CLIENTS = 16
};
static atomic_int arrived;

static long status_field(const char *path, const char *name)
{
    const char *field = strstr(read_text(path), name);
    return field ? strtol(field + strlen(name), NULL, 10) : -1;
}

static long kernel_threads(void)
{
    return status_field("/proc/self/status", "\nThreads:");
}

/* Spare kernel threads may come while the machine is busy, and must go again. */
static void expect_few_kernel_threads(int count, void (*body)(int))
{
    start_group(count, body);
    WAIT_UNTIL(arrived == count);
    settle();
    for (long end = now_ms() + (long)ATTEMPTS * QUIET_MS;
         now_ms() < end && kernel_threads() > FEW_KERNEL_THREADS;)
        settle();
    if (kernel_threads() > FEW_KERNEL_THREADS)
        CHECK_EQ(kernel_threads(), FEW_KERNEL_THREADS);
}

static void wait_on_semaphore(int unused)
{
    static sem_t never;
    (void)unused;
    arrived++;
    sem_wait(&never);
}

MAIN_CASE(idle_threads)
{
    expect_few_kernel_threads(IDLE_THREADS, wait_on_semaphore);
}

static struct scene scenes[CROWD];

static void block_in_call(int index)
{
    const struct blocking_call *call = case_parameter;
    arrived++;
    CHECK_EQ(call->block(&scenes[index]), INT32_MIN);
}

static void crowd(void)
{
    const struct blocking_call *call = case_parameter;
    for (int i = 0; i < CROWD; i++)
        call->prepare(&scenes[i]);
    expect_few_kernel_threads(CROWD, block_in_call);
}

static bool must_park(const struct blocking_call *call)
{
    return !(call->traits & UNPARKED);
}

__attribute__((constructor)) static void add_cases(void)
{
    add_call_cases("crowd", crowd, must_park);
}

static void sleep_long(void)
{
    sleep_ms(FOREVER_MS);
}

static void accept_forever(void)
{
    accept(listener(AF_INET, 1), NULL, NULL);
}

static void work_then_idle(void)
{
    start(sleep_long);
    start(accept_forever);
    compute_for_ms(SHORT_MS);
    pause_forever();
}

/* The CPU clock counts nanoseconds, so it shows even one wake-up. */
MAIN_CASE(idle_process)
{
    pid_t child = start_child(work_then_idle);
    clockid_t clock;
    long used = -1;
    run_thread(settle);
    CHECK_ZERO(clock_getcpuclockid(child, &clock));
    for (int attempt = 0; attempt < ATTEMPTS && used != 0; attempt++) {
        long before = clock_ns(clock);
        sleep_ms(QUIET_MS);
        used = clock_ns(clock) - before;
    }
    OK(kill(child, SIGTERM));
    expect_killed(child, SIGTERM);
    CHECK_ZERO(used);
}

static int server;
static int connections_each;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void serve(void)
{
    int fd = OK(accept(server, NULL, NULL));
    char request[16];
    while (poll_one(fd, POLLIN, FOREVER_MS) && OK(recv(fd, request, sizeof request, 0)) > 0) {
        CHECK_ZERO(pthread_mutex_lock(&mutex));
        put(fd, "reply");
        CHECK_ZERO(pthread_mutex_unlock(&mutex));
    }
    OK(close(fd));
}

static void ask(int unused)
{
    (void)unused;
    for (int connection = 0; connection < connections_each; connection++) {
        CHECK_ZERO(pthread_detach(start(serve)));
        int fd = connect_to(server);
        for (int i = 0; i < 10; i++) {
            put(fd, "request");
            expect(fd, "reply");
        }
        OK(close(fd));
    }
}

static void run_server(int count)
{
    connections_each = count;
    server = listener(AF_INET, 2 * CLIENTS);
    run_group(CLIENTS, ask);
}

MAIN_CASE(brief_server)
{
    run_server(2);
}

MAIN_CASE(lasting_server)
{
    run_server(40);
}

MAIN_CASE(one_thread)
{
    puts("hello");
}

MAIN_CASE(ten_more_threads)
{
    for (int i = 0; i < 10; i++)
        run_thread(settle);
    puts("hello");
}

static void start_a_thread(void)
{
    run_thread(do_nothing);
}

MAIN_CASE(with_a_child)
{
    start_a_thread();
    expect_exit(start_child(start_a_thread), 0);
}

MAIN_CASE(killed)
{
    start_a_thread();
    raise(SIGKILL);
}

CASE(bound)
{
    OK(unshare(CLONE_FS));
}

CASE(no_writable_code)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    for (char line[512]; fgets(line, sizeof line, maps);)
        CHECK(!strstr(line, " rwx"));
}

MAIN_CASE(own_filter_first)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}));
    run_thread(settle);
}

MAIN_CASE(code_may_not_change)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    require(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0, "PR_SET_MDWE");
    exec_self("ten_more_threads", environ);
}
