/* Sleeps, timeouts and timers: never early, and with the time that remains. */
#include "tests/behaviour/check.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/timerfd.h>

static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI};

static void sleep_exactly(int index)
{
    for (long ns = index * 977L; ns < 30L * NS_PER_MS; ns = ns * 4 + 1000) {
        long began = clock_ns(CLOCK_MONOTONIC);
        OK(nanosleep(&(struct timespec){0, ns}, NULL));
        CHECK(clock_ns(CLOCK_MONOTONIC) - began >= ns);
    }
}

CASE(sleeps_are_never_early)
{
    run_group(100, sleep_exactly);
}

CASE(sleeps_on_each_clock)
{
    for (int i = 0; i < LENGTH(clocks); i++) {
        struct timespec span = span_ms(5);
        struct timespec deadline = deadline_ms(clocks[i], 10);
        TAKES_AT_LEAST(5, CHECK_ZERO(clock_nanosleep(clocks[i], 0, &span, NULL)));
        CHECK_ZERO(clock_nanosleep(clocks[i], TIMER_ABSTIME, &deadline, NULL));
        CHECK(clock_ns(clocks[i]) >= deadline.tv_sec * 1000 * NS_PER_MS + deadline.tv_nsec);
        CHECK_ZERO(clock_nanosleep(clocks[i], TIMER_ABSTIME, &(struct timespec){0}, NULL));
    }
}

CASE(bad_sleeps)
{
    void *unmapped = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FAILS(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    FAILS(nanosleep(&(struct timespec){0, 1000L * NS_PER_MS}, NULL), EINVAL);
    FAILS(nanosleep(unmapped, NULL), EFAULT);
    CHECK_EQ(clock_nanosleep(99, 0, &(struct timespec){0, 1}, NULL), EINVAL);
    CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &(struct timespec){0, 1}, NULL), ENOTSUP);
}

static void sleep_and_check_the_rest(void)
{
    struct timespec left = {0};
    struct timeval select_left = {FOREVER_S, 0};
    FAILS(nanosleep(&(struct timespec){FOREVER_S, 0}, &left), EINTR);
    CHECK(left.tv_sec <= FOREVER_S && left.tv_sec > FOREVER_S / 2);
    FAILS(select(0, NULL, NULL, NULL, &select_left), EINTR);
    CHECK(select_left.tv_sec <= FOREVER_S && select_left.tv_sec > FOREVER_S / 2);
    CHECK(sleep(FOREVER_S) > FOREVER_S / 2);
}

CASE(interrupted_sleeps_give_the_rest)
{
    on_signal(SIGUSR1, count_signal, SA_RESTART);
    interrupt_and_join(start(sleep_and_check_the_rest), SIGUSR1);
}

static void sleep_longest(void)
{
    struct timespec longest = {INT64_MAX, 1000L * NS_PER_MS - 1};
    FAILS(nanosleep(&longest, NULL), EINTR);
    CHECK_EQ(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &longest, NULL), EINTR);
    FAILS(ppoll(NULL, 0, &longest, NULL), EINTR);
}

CASE(longest_timeouts_do_not_overflow)
{
    on_signal(SIGUSR1, count_signal, 0);
    interrupt_and_join(start(sleep_longest), SIGUSR1);
}

CASE(poll_timeouts_are_never_early)
{
    struct timespec span = span_ms(SHORT_MS);
    struct pollfd idle = {pipe_channel().near, POLLIN, 0};
    struct epoll_event event;
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(poll(NULL, 0, SHORT_MS)));
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(poll(&idle, 1, SHORT_MS)));
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(ppoll(&idle, 1, &span, NULL)));
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(pselect(0, NULL, NULL, NULL, &span, NULL)));
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(syscall(SYS_epoll_pwait2, epoll_of(idle.fd, EPOLLIN), &event, 1,
                                                &span, NULL, 0)));
    CHECK_ZERO(syscall(SYS_ppoll, &idle, 1, &span, NULL, 0));
    CHECK_ZERO(span.tv_sec | span.tv_nsec);
}

static void sleep_long(void)
{
    sleep_ms(FOREVER_MS);
}

CASE(short_sleep_after_a_long_one)
{
    start(sleep_long);
    settle();
    TAKES_AT_LEAST(1, sleep_ms(1));
}

CASE(periodic_timerfd)
{
    int fd = OK(timerfd_create(CLOCK_MONOTONIC, 0));
    long began = now_ms();
    OK(timerfd_settime(fd, 0, &(struct itimerspec){span_ms(5), span_ms(5)}, NULL));
    for (uint64_t total = 0, ticks; total < 6; total += ticks)
        CHECK_EQ(read(fd, &ticks, sizeof ticks), sizeof ticks);
    CHECK(now_ms() - began >= 30);
}

MAIN_CASE(interval_timer_interrupts_the_main_thread)
{
    block_signal(SIGALRM);
    start(pause_forever);
    unblock_signal(SIGALRM);
    on_signal(SIGALRM, count_signal, 0);
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    char byte;
    FAILS(read(pipe_channel().near, &byte, 1), EINTR);
    CHECK_EQ(last_signalled_thread(), getpid());
}

static timer_t start_timer(clockid_t clock, struct sigevent *event)
{
    timer_t timer;
    OK(timer_create(clock, event, &timer));
    OK(timer_settime(timer, 0, &(struct itimerspec){span_ms(5), span_ms(5)}, NULL));
    return timer;
}

static sem_t ticks;

static void tick(union sigval value)
{
    OK(sem_post(value.sival_ptr));
}

CASE_WITH(timer_starts_threads, ON_MAIN | MAY_BIND)
{
    OK(sem_init(&ticks, 0, 0));
    timer_t timer = start_timer(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD,
                                                                    .sigev_notify_function = tick,
                                                                    .sigev_value.sival_ptr = &ticks});
    for (int i = 0; i < 3; i++)
        OK(sem_wait(&ticks));
    OK(timer_delete(timer));
}

static timer_t start_own_timer(clockid_t clock)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 42};
    event._sigev_un._tid = gettid();
    return start_timer(clock, &event);
}

CASE_WITH(timer_signals_one_thread, MAY_BIND)
{
    on_signal(SIGUSR1, count_signal, 0);
    start_own_timer(CLOCK_MONOTONIC);
    FAILS(pause(), EINTR);
    CHECK_EQ(last_signalled_thread(), gettid());
}

CASE_WITH(timer_signal_carries_its_value, MAY_BIND)
{
    sigset_t wanted = only_signal(SIGUSR1);
    siginfo_t info;
    block_signal(SIGUSR1);
    start_own_timer(CLOCK_MONOTONIC);
    CHECK_EQ(sigwaitinfo(&wanted, &info), SIGUSR1);
    CHECK_EQ(info.si_code, SI_TIMER);
    CHECK_EQ(info.si_value.sival_int, 42);
}

CASE_WITH(timer_on_own_cpu_clock, MAY_BIND)
{
    on_signal(SIGUSR1, count_signal, 0);
    start_own_timer(CLOCK_THREAD_CPUTIME_ID);
    while (signals_counted() == 0) {
    }
    CHECK_EQ(last_signalled_thread(), gettid());
}

CASE(profiling_timer_hits_the_running_thread)
{
    on_signal(SIGPROF, count_signal, SA_RESTART);
    OK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    for (pid_t self = gettid(); last_signalled_thread() != self;) {
    }
}
