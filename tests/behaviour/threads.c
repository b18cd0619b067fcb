/* The life of a thread, its stack, and what it knows about itself. */
#include "tests/behaviour/check.h"

#include <aio.h>
#include <glob.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <ucontext.h>

enum { CROWD = 200, TINY_STACK = 16 * 1024, OWN_STACK = 256 * 1024, WORK_MS = 40 };
static __thread int own_value = -1;
static atomic_int counter;
static atomic_int tids[CROWD];
static pthread_barrier_t barrier;
static struct channel channel;

static void keep_own_state(int index)
{
    pthread_t self = pthread_self();
    CHECK_EQ(own_value, -1);
    own_value = index;
    tids[index] = gettid();
    errno = index;
    pthread_barrier_wait(&barrier);
    usleep(100);
    CHECK_EQ(errno, index);
    CHECK_EQ(own_value, index);
    CHECK(pthread_equal(self, pthread_self()) && gettid() == tids[index] && gettid() != getpid());
    for (int i = 0; i < index; i++)
        CHECK(tids[i] != tids[index]);
}

MAIN_CASE(each_has_its_own_tls_and_tid)
{
    CHECK_ZERO(pthread_barrier_init(&barrier, NULL, CROWD));
    run_group(CROWD, keep_own_state);
    CHECK_EQ(gettid(), getpid());
}

static void count(void)
{
    counter++;
}

static void start_and_join_many(int unused)
{
    (void)unused;
    for (int i = 0; i < CROWD; i++)
        run_thread(count);
}

CASE(churn)
{
    run_group(4, start_and_join_many);
    CHECK_EQ(counter, 4 * CROWD);
}

CASE(detached_churn)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (int i = 0; i < CROWD; i++) {
        start_with(&attributes, count);
        CHECK_ZERO(pthread_detach(start(count)));
    }
    WAIT_UNTIL(counter == 2 * CROWD);
}

static void slow_destructor(void *unused)
{
    (void)unused;
    settle();
    count();
}

static void exit_with_value(void)
{
    pthread_key_t key;
    CHECK_ZERO(pthread_key_create(&key, slow_destructor));
    CHECK_ZERO(pthread_setspecific(key, &counter));
    pthread_exit(&barrier);
}

CASE(join_waits_for_destructors)
{
    CHECK(join(start(exit_with_value)) == &barrier);
    CHECK_EQ(counter, 1);
}

static void read_once(void)
{
    tids[0] = gettid();
    expect(channel.near, "x");
}

static pthread_t start_reader(const pthread_attr_t *attributes)
{
    channel = pipe_channel();
    pthread_t reader = start_with(attributes, read_once);
    WAIT_UNTIL(tids[0]);
    return reader;
}

static void finish_reader(pthread_t reader)
{
    put(channel.far, "x");
    join(reader);
}

CASE(timed_join)
{
    pthread_t reader = start_reader(NULL);
    struct timespec deadline = deadline_ms(CLOCK_REALTIME, SHORT_MS);
    CHECK_EQ(pthread_tryjoin_np(reader, NULL), EBUSY);
    CHECK_EQ(pthread_timedjoin_np(reader, NULL, &deadline), ETIMEDOUT);
    finish_reader(reader);
}

static void exit_raw(void)
{
    syscall(SYS_exit, 0);
}

CASE(raw_exit_ends_one_thread)
{
    run_thread(exit_raw);
}

static pthread_t main_thread;

static void outlive_main(void)
{
    CHECK(join(main_thread) == &counter);
    on_signal(SIGUSR1, count_signal, 0);
    OK(kill(getpid(), SIGUSR1));
    CHECK_EQ(signals_counted(), 1);
    run_thread(settle);
    put(channel.far, "x");
}

static void exit_main_first(void)
{
    main_thread = pthread_self();
    start(outlive_main);
    pthread_exit(&counter);
}

MAIN_CASE(main_thread_exits_first)
{
    channel = pipe_channel();
    expect_exit(start_child(exit_main_first), 0);
    CHECK(poll_one(channel.near, POLLIN, 0));
    exit_main_first();
}

static void spin_forever(void)
{
    for (;;)
        counter++;
}

static void exit_with_seven(void)
{
    settle();
    exit(7);
}

static void exit_from_a_thread(void)
{
    start(spin_forever);
    start(pause_forever);
    run_thread(exit_with_seven);
}

CASE(exit_ends_every_thread)
{
    expect_exit(start_child(exit_from_a_thread), 7);
}

static void use_little_stack(void)
{
    sleep_ms(1);
    CHECK_ZERO(poll_one(channel.near, POLLIN, 1));
    CHECK_ZERO(raise(SIGUSR1));
    run_thread(do_nothing);
}

/* Leaves room for a signal's frame and 3 KiB, whatever TLS has taken. */
static void use_the_last_of_the_stack(void)
{
    pthread_attr_t attributes;
    void *base;
    size_t size;
    CHECK_ZERO(pthread_getattr_np(pthread_self(), &attributes));
    CHECK_ZERO(pthread_attr_getstack(&attributes, &base, &size));
    long spare = (char *)&attributes - (char *)base - sysconf(_SC_MINSIGSTKSZ) - 3L * 1024;
    require(spare > 0, "a smaller signal frame");
    volatile char used[labs(spare)];
    used[0] = 0;
    use_little_stack();
    CHECK_ZERO(used[0]);
}

CASE(tiny_stack)
{
    pthread_attr_t attributes;
    channel = pipe_channel();
    on_signal(SIGUSR1, count_signal, 0);
    use_little_stack(); /* Binds its symbols, which takes a large frame. */
    pthread_attr_init(&attributes);
    CHECK_ZERO(pthread_attr_setstacksize(&attributes, TINY_STACK));
    join(start_with(&attributes, use_the_last_of_the_stack));
}

static void expect_to_be_on_reported_stack(void)
{
    pthread_attr_t attributes;
    void *base;
    size_t size;
    settle();
    CHECK_ZERO(pthread_getattr_np(pthread_self(), &attributes));
    CHECK_ZERO(pthread_attr_getstack(&attributes, &base, &size));
    CHECK((size_t)((char *)__builtin_frame_address(0) - (char *)base) < size);
}

MAIN_CASE(stack_bounds_are_reported)
{
    run_thread(expect_to_be_on_reported_stack);
    expect_to_be_on_reported_stack();
}

static void unmap_stacks_after_join(int unused)
{
    (void)unused;
    for (int i = 0; i < CROWD; i++) {
        pthread_attr_t attributes;
        void *stack = mmap(NULL, OWN_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pthread_attr_init(&attributes);
        CHECK_ZERO(pthread_attr_setstack(&attributes, stack, OWN_STACK));
        join(start_with(&attributes, i == 0 ? expect_to_be_on_reported_stack : count));
        OK(munmap(stack, OWN_STACK));
    }
}

CASE(own_stack_is_free_after_join)
{
    run_group(4, unmap_stacks_after_join);
}

static __thread ucontext_t outer;
static __thread ucontext_t inner;

static void coroutine(void)
{
    block_signal(SIGUSR1);
    for (;;) {
        usleep(100);
        CHECK(is_blocked(SIGUSR1));
        own_value++;
        OK(swapcontext(&inner, &outer));
    }
}

static void drive_coroutine(int unused)
{
    (void)unused;
    OK(getcontext(&inner));
    inner.uc_stack = (stack_t){.ss_sp = malloc(OWN_STACK), .ss_size = OWN_STACK};
    makecontext(&inner, coroutine, 0);
    while (own_value < 20) {
        OK(swapcontext(&outer, &inner));
        CHECK(!is_blocked(SIGUSR1));
    }
}

CASE(swapcontext_blocks_on_another_stack)
{
    run_group(8, drive_coroutine);
}

CASE(tid_works_with_tgkill)
{
    pthread_t reader = start_reader(NULL);
    on_signal(SIGUSR1, count_signal, SA_RESTART);
    OK(tgkill(getpid(), tids[0], 0));
    FAILS(tgkill(getpid(), tids[0], 99), EINVAL);
    OK(syscall(SYS_tkill, tids[0], SIGUSR1));
    WAIT_UNTIL(last_signalled_thread() == tids[0]);
    finish_reader(reader);
    WAIT_UNTIL(tgkill(getpid(), tids[0], 0) == -1);
    CHECK_EQ(errno, ESRCH);
}

CASE(tid_works_with_scheduling_queries)
{
    cpu_set_t own;
    cpu_set_t other;
    pthread_t reader = start_reader(NULL);
    OK(sched_getaffinity(0, sizeof own, &own));
    CHECK_ZERO(pthread_getaffinity_np(reader, sizeof other, &other));
    CHECK(CPU_EQUAL(&own, &other));
    CHECK_EQ(sched_getscheduler(tids[0]), OK(sched_getscheduler(0)));
    OK(sched_getparam(tids[0], &(struct sched_param){0}));
    OK(sched_rr_get_interval(tids[0], &(struct timespec){0}));
    CHECK_EQ(OK(syscall(SYS_getpriority, PRIO_PROCESS, tids[0])), syscall(SYS_getpriority, PRIO_PROCESS, 0));
    CHECK(CPU_ISSET(OK(sched_getcpu()), &own));
}

static void expect_honest_rseq(void)
{
    const volatile struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    for (int i = 0; i < CROWD / 10; i++) {
        unsigned cpu;
        usleep(100);
        if (__rseq_size == 0 || (int)area->cpu_id < 0)
            continue;
        do
            OK(syscall(SYS_getcpu, &cpu, NULL, NULL));
        while (cpu != area->cpu_id);
    }
}

/* The area either follows the thread from CPU to CPU, or says that it is not registered. */
MAIN_CASE(rseq_area_is_never_stale)
{
    pthread_t other = start(expect_honest_rseq);
    expect_honest_rseq();
    join(other);
}

static void expect_name(pthread_t thread, const char *expected)
{
    char name[16];
    CHECK_ZERO(pthread_getname_np(thread, name, sizeof name));
    CHECK_ZERO(strcmp(name, expected));
}

static void rename_self(void)
{
    expect_name(pthread_self(), "parent");
    OK(prctl(PR_SET_NAME, "a name that is too long"));
    settle();
    expect_name(pthread_self(), "a name that is ");
}

CASE(names_are_inherited_and_private)
{
    CHECK_ZERO(pthread_setname_np(pthread_self(), "parent"));
    run_thread(rename_self);
    expect_name(pthread_self(), "parent");
    CHECK_ZERO(strcmp(read_text("/proc/self/comm"), "threads\n"));
}

static const char *task_file(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tids[0], name);
    return read_text(path);
}

CASE(naming_another_thread)
{
    pthread_t reader = start_reader(NULL);
    CHECK_ZERO(pthread_setname_np(reader, "reader"));
    expect_name(reader, "reader");
    CHECK_ZERO(strcmp(task_file("comm"), "reader\n"));
    expect_name(pthread_self(), "threads");
}

CASE(own_files_in_proc_open)
{
    tids[0] = gettid();
    CHECK(strstr(task_file("stat"), "(threads)"));
    CHECK(strstr(task_file("status"), "Tgid:"));
    CHECK_ZERO(pthread_setname_np(pthread_self(), "renamed"));
    CHECK_ZERO(strcmp(read_text("/proc/thread-self/comm"), "renamed\n"));
}

static void work_then_wait(void)
{
    compute_for_ms(WORK_MS);
    read_once();
}

CASE(cpu_clocks_are_per_thread)
{
    clockid_t clock;
    struct rusage usage;
    channel = pipe_channel();
    pthread_t worker = start(work_then_wait);
    CHECK_ZERO(pthread_getcpuclockid(worker, &clock));
    OK(clock_getres(clock, &(struct timespec){0}));
    while (!tids[0])
        settle();
    CHECK(clock_ns(clock) >= (long)WORK_MS * NS_PER_MS);
    CHECK(clock_ns(CLOCK_THREAD_CPUTIME_ID) < clock_ns(clock));
    OK(getrusage(RUSAGE_THREAD, &usage));
    CHECK(usage.ru_utime.tv_usec * 1000 < clock_ns(clock));
    finish_reader(worker);
}

static void watch_cpu_clock(int unused)
{
    long last = 0;
    (void)unused;
    for (int i = 0; i < 50; i++) {
        usleep(100);
        long now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        CHECK(now >= last);
        last = now;
    }
}

CASE(cpu_clocks_never_run_backwards)
{
    run_group(8, watch_cpu_clock);
}

MAIN_CASE(libc_starts_a_thread_for_aio)
{
    char byte;
    channel = pipe_channel();
    struct aiocb request = {.aio_fildes = channel.near,
                            .aio_buf = &byte,
                            .aio_nbytes = 1,
                            .aio_sigevent.sigev_notify = SIGEV_NONE};
    OK(aio_read(&request));
    settle();
    put(channel.far, "x");
    OK(aio_suspend((const struct aiocb *[]){&request}, 1, NULL));
    CHECK_EQ(aio_return(&request), 1);
}

static size_t count_listed_threads(void)
{
    glob_t found;
    CHECK_ZERO(glob("/proc/self/task/*", 0, NULL, &found));
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

MAIN_CASE(listing_shrinks_to_the_main_thread)
{
    run_thread(do_nothing);
    WAIT_UNTIL(count_listed_threads() == 1);
}
