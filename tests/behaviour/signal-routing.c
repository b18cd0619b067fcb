/* Which thread gets a signal, and when: masks, pending sets, queues and the calls that wait for signals. */
#include "tests/behaviour/check.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

enum { QUEUED = 100, STORM = 2000 };
static atomic_int target;
static atomic_bool go;
static pthread_t waiter;

static void flip_mask(void)
{
    CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
    unblock_signal(SIGUSR1);
    block_signal(SIGUSR2);
    settle();
    CHECK(!is_blocked(SIGUSR1) && is_blocked(SIGUSR2));
}

MAIN_CASE(masks_are_inherited_and_private)
{
    block_signal(SIGUSR1);
    run_thread(flip_mask);
    CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
}

CASE(full_mask_reads_back)
{
    sigset_t all;
    sigfillset(&all);
    CHECK_ZERO(pthread_sigmask(SIG_SETMASK, &all, NULL));
    CHECK(is_blocked(SIGSYS) && is_blocked(SIGSEGV) && !is_blocked(SIGKILL) && !is_blocked(SIGSTOP));
    FAILS(syscall(SYS_rt_sigprocmask, 99, &all, NULL, sizeof(long)), EINVAL);
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 1), EINVAL);
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 1, NULL, sizeof(long)), EFAULT);
    run_thread(settle);
}

static void nothing_is_pending(void)
{
    CHECK(!is_pending(SIGUSR1));
    unblock_signal(SIGUSR1);
}

CASE(pending_for_one_thread)
{
    on_signal(SIGUSR1, count_signal, 0);
    block_signal(SIGUSR1);
    CHECK_ZERO(raise(SIGUSR1));
    CHECK_ZERO(raise(SIGUSR1));
    run_thread(nothing_is_pending);
    CHECK(is_pending(SIGUSR1) && signals_counted() == 0);
    unblock_signal(SIGUSR1);
    CHECK_EQ(signals_counted(), 1);
    CHECK(!is_pending(SIGUSR1));
}

static void take_the_pending_signal(void)
{
    CHECK(is_pending(SIGUSR1));
    unblock_signal(SIGUSR1);
    CHECK_EQ(last_signalled_thread(), gettid());
}

static void count_and_block(void)
{
    on_signal(SIGUSR1, count_signal, 0);
    block_signal(SIGUSR1);
}

MAIN_CASE(pending_for_the_process)
{
    count_and_block();
    run_thread(do_nothing);
    OK(kill(getpid(), SIGUSR1));
    run_thread(take_the_pending_signal);
    CHECK(!is_pending(SIGUSR1));
}

MAIN_CASE(pending_before_threads)
{
    count_and_block();
    CHECK_ZERO(raise(SIGUSR1));
    run_thread(nothing_is_pending);
    take_the_pending_signal();
}

MAIN_CASE(ignoring_discards_what_is_pending)
{
    count_and_block();
    run_thread(do_nothing);
    CHECK_ZERO(raise(SIGUSR1));
    OK(kill(getpid(), SIGUSR1));
    on_signal(SIGUSR1, SIG_IGN, 0);
    nothing_is_pending();
}

static void kill_self_repeatedly(void)
{
    unblock_signal(SIGUSR1);
    for (int sent = 1; sent <= QUEUED; sent++) {
        OK(kill(getpid(), SIGUSR1));
        CHECK_EQ(signals_counted(), sent);
    }
}

MAIN_CASE(kill_delivers_before_it_returns)
{
    count_and_block();
    run_thread(kill_self_repeatedly);
}

MAIN_CASE(kill_from_main_delivers_before_it_returns)
{
    count_and_block();
    start(pause_forever);
    kill_self_repeatedly();
}

static void signal_the_parent(void)
{
    settle();
    OK(kill(getppid(), SIGUSR1));
}

MAIN_CASE(process_signal_prefers_the_main_thread)
{
    on_signal(SIGUSR1, count_signal, 0);
    start(pause_forever);
    expect_exit(start_child(signal_the_parent), 0);
    WAIT_UNTIL(signals_counted() == 1);
    CHECK_EQ(last_signalled_thread(), getpid());
}

static void accept_while_parked(void)
{
    unblock_signal(SIGUSR1);
    target = gettid();
    pause_forever();
}

static void accept_while_spinning(void)
{
    unblock_signal(SIGUSR1);
    target = gettid();
    while (!go) {
    }
}

static void route_to(void (*body)(void))
{
    count_and_block();
    start(pause_forever);
    start(body);
    WAIT_UNTIL(target);
    expect_exit(start_child(signal_the_parent), 0);
    WAIT_UNTIL(signals_counted() == 1);
    CHECK_EQ(last_signalled_thread(), target);
}

MAIN_CASE(process_signal_finds_a_parked_thread)
{
    route_to(accept_while_parked);
}

MAIN_CASE(process_signal_finds_a_spinning_thread)
{
    route_to(accept_while_spinning);
}

CASE(thread_signal_reaches_a_spinning_thread)
{
    on_signal(SIGUSR1, count_signal, 0);
    pthread_t spinner = start(accept_while_spinning);
    WAIT_UNTIL(target);
    for (int sent = 1; sent <= 3; sent++) {
        CHECK_ZERO(pthread_kill(spinner, SIGUSR1));
        WAIT_UNTIL(signals_counted() == sent);
        CHECK_EQ(last_signalled_thread(), target);
    }
}

static siginfo_t take(int number)
{
    sigset_t wanted = only_signal(number);
    siginfo_t info;
    CHECK_EQ(sigwaitinfo(&wanted, &info), number);
    return info;
}

static void take_from_child(void)
{
    pid_t child = start_child(signal_the_parent);
    siginfo_t info = take(SIGUSR1);
    CHECK_EQ(info.si_code, SI_USER);
    CHECK_EQ(info.si_pid, child);
    expect_exit(child, 0);
}

MAIN_CASE(sigwait_for_a_process_signal)
{
    block_signal(SIGUSR1);
    run_thread(take_from_child);
}

static void signal_the_waiter(void)
{
    settle();
    CHECK_ZERO(pthread_kill(waiter, SIGUSR1));
}

static void signal_me_later(void)
{
    waiter = pthread_self();
    start(signal_the_waiter);
}

CASE(sigwait_for_a_thread_signal)
{
    count_and_block();
    signal_me_later();
    CHECK_EQ(take(SIGUSR1).si_pid, getpid());
    CHECK_ZERO(signals_counted());
}

CASE(sigtimedwait_times_out)
{
    sigset_t wanted = only_signal(SIGUSR1);
    struct timespec span = span_ms(SHORT_MS);
    FAILS(sigtimedwait(&wanted, NULL, &(struct timespec){0}), EAGAIN);
    TAKES_AT_LEAST(SHORT_MS, FAILS(sigtimedwait(&wanted, NULL, &span), EAGAIN));
}

static int open_signalfd(int flags)
{
    sigset_t wanted = only_signal(SIGUSR1);
    return OK(signalfd(-1, &wanted, flags));
}

static struct signalfd_siginfo read_signal(int fd)
{
    struct signalfd_siginfo info;
    CHECK_EQ(read(fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_signo, SIGUSR1);
    return info;
}

static void read_from_child(void)
{
    pid_t child = start_child(signal_the_parent);
    CHECK_EQ(read_signal(open_signalfd(0)).ssi_pid, child);
    expect_exit(child, 0);
}

MAIN_CASE(signalfd_for_a_process_signal)
{
    block_signal(SIGUSR1);
    run_thread(read_from_child);
}

CASE(signalfd_for_a_thread_signal)
{
    block_signal(SIGUSR1);
    signal_me_later();
    CHECK_EQ(read_signal(open_signalfd(0)).ssi_code, SI_TKILL);
}

CASE(signalfd_polled_for_a_thread_signal)
{
    int fd = open_signalfd(SFD_NONBLOCK);
    block_signal(SIGUSR1);
    signal_me_later();
    CHECK_EQ(poll_one(fd, POLLIN, -1), POLLIN);
    read_signal(fd);
    CHECK_ZERO(poll_one(fd, POLLIN, 0));
}

static void await_signalfd_in_epoll(void)
{
    int fd = open_signalfd(SFD_NONBLOCK);
    int set = epoll_of(fd, EPOLLIN);
    pid_t child = start_child(signal_the_parent);
    CHECK_EQ(epoll_wait(set, &(struct epoll_event){0}, 1, -1), 1);
    read_signal(fd);
    expect_exit(child, 0);
}

MAIN_CASE(signalfd_in_an_epoll_set)
{
    block_signal(SIGUSR1);
    run_thread(await_signalfd_in_epoll);
}

static int wait_with_mask(int call, const sigset_t *mask)
{
    switch (call) {
    case 0:
        return sigsuspend(mask);
    case 1:
        return ppoll(NULL, 0, NULL, mask);
    case 2:
        return pselect(0, NULL, NULL, NULL, NULL, mask);
    default:
        return epoll_pwait(OK(epoll_create1(0)), &(struct epoll_event){0}, 1, -1, mask);
    }
}

static void unblock_for_one_call(void (*send)(void))
{
    count_and_block();
    for (int call = 0; call < 4; call++) {
        send();
        FAILS(wait_with_mask(call, &(sigset_t){0}), EINTR);
        CHECK_EQ(signals_counted(), call + 1);
        CHECK(is_blocked(SIGUSR1));
    }
}

static void signal_me_now(void)
{
    CHECK_ZERO(raise(SIGUSR1));
}

static void signal_the_process(void)
{
    OK(kill(getpid(), SIGUSR1));
}

CASE(temporary_mask_takes_a_pending_signal)
{
    unblock_for_one_call(signal_me_now);
}

CASE(temporary_mask_takes_a_later_signal)
{
    unblock_for_one_call(signal_me_later);
}

MAIN_CASE(temporary_mask_takes_a_process_signal)
{
    run_thread(do_nothing);
    unblock_for_one_call(signal_the_process);
}

CASE(ready_descriptor_wins_over_temporary_mask)
{
    count_and_block();
    signal_me_now();
    CHECK_EQ(ppoll(&(struct pollfd){pipe_channel().far, POLLOUT, 0}, 1, NULL, &(sigset_t){0}), 1);
    CHECK(is_pending(SIGUSR1) && signals_counted() == 0);
}

static void take_queue(void)
{
    for (int i = 0; i < QUEUED; i++)
        CHECK_EQ(take(SIGRTMIN).si_value.sival_int, i);
}

MAIN_CASE(realtime_signals_queue_for_the_process)
{
    block_signal(SIGRTMIN);
    pthread_t taker = start(take_queue);
    for (int i = 0; i < QUEUED; i++)
        OK(sigqueue(getpid(), SIGRTMIN, (union sigval){i}));
    join(taker);
}

static void expect_next_value(int number, siginfo_t *info, void *context)
{
    (void)context;
    CHECK_EQ(info->si_code, SI_QUEUE);
    CHECK_EQ(info->si_value.sival_int, signals_counted());
    count_signal(number);
}

CASE(realtime_signals_queue_for_a_thread)
{
    on_signal_info(SIGRTMIN, expect_next_value, 0);
    block_signal(SIGRTMIN);
    for (int i = 0; i < QUEUED; i++)
        CHECK_ZERO(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){i}));
    unblock_signal(SIGRTMIN);
    CHECK_EQ(signals_counted(), QUEUED);
}

CASE(lowest_pending_signal_comes_first)
{
    const int order[] = {SIGUSR1, SIGUSR2, SIGRTMIN, SIGRTMAX};
    sigset_t all;
    sigfillset(&all);
    CHECK_ZERO(pthread_sigmask(SIG_BLOCK, &all, NULL));
    for (int i = LENGTH(order) - 1; i >= 0; i--)
        CHECK_ZERO(raise(order[i]));
    for (int i = 0; i < LENGTH(order); i++)
        CHECK_EQ(sigwaitinfo(&all, NULL), order[i]);
}

static void yield_and_sleep(void)
{
    while (!go) {
        sched_yield();
        usleep(10);
        free(pattern(64));
    }
}

CASE(storm_loses_no_queued_signal)
{
    on_signal_info(SIGRTMIN, expect_next_value, 0);
    pthread_t busy = start(yield_and_sleep);
    for (int i = 0; i < STORM; i++) {
        CHECK_ZERO(pthread_sigqueue(busy, SIGRTMIN, (union sigval){i}));
        if (i % 8 == 0)
            usleep(1);
    }
    WAIT_UNTIL(signals_counted() == STORM);
}

CASE(broken_pipe_signals_the_writer)
{
    struct channel channels[] = {pipe_channel(), unix_channel()};
    on_signal(SIGPIPE, count_signal, 0);
    for (int i = 0; i < LENGTH(channels); i++) {
        OK(close(channels[i].near));
        FAILS(write(channels[i].far, "x", 1), EPIPE);
        CHECK_EQ(signals_counted(), i + 1);
        CHECK_EQ(last_signalled_thread(), gettid());
    }
    block_signal(SIGPIPE);
    FAILS(write(channels[0].far, "x", 1), EPIPE);
    settle();
    CHECK(is_pending(SIGPIPE) && signals_counted() == LENGTH(channels));
}

CASE(file_size_limit_signals_the_writer)
{
    int file = pattern_file(0);
    on_signal(SIGXFSZ, count_signal, 0);
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}));
    FAILS(pwrite(file, "x", 1, 1 << 20), EFBIG);
    CHECK_EQ(last_signalled_thread(), gettid());
}

static void end_a_child(void)
{
    expect_exit(start_child(do_nothing), 0);
}

MAIN_CASE(ignored_process_signals_interrupt_nothing)
{
    struct timespec span = span_ms(3L * SHORT_MS);
    on_signal(SIGUSR1, SIG_IGN, 0);
    run_thread(end_a_child);
    pid_t child = start_child(signal_the_parent);
    OK(nanosleep(&span, NULL));
    expect_exit(child, 0);
}

enum { STREAMED = 3000 };

static void stream_to_parent(void)
{
    for (int i = 0; i < STREAMED; i++) {
        WAIT_UNTIL(sigqueue(getppid(), SIGRTMIN, (union sigval){i}) == 0);
        for (long end = clock_ns(CLOCK_MONOTONIC) + (i % 3 ? 0 : i * 7919L % 40000);
             clock_ns(CLOCK_MONOTONIC) < end;) {
        }
    }
}

static void take_stream_in_order(void)
{
    sigset_t set = only_signal(SIGRTMIN);
    siginfo_t info;
    start_child(stream_to_parent);
    for (int i = 0; i < STREAMED; i++) {
        OK(sigwaitinfo(&set, &info));
        CHECK_EQ(info.si_value.sival_int, i);
    }
}

MAIN_CASE(stream_of_queued_signals_keeps_its_order)
{
    block_signal(SIGRTMIN);
    run_thread(take_stream_in_order);
}

enum { EXCHANGES = 200 };
static sem_t *turns;

static void signal_then_post(void)
{
    for (int i = 0; i < EXCHANGES; i++) {
        OK(sem_wait(&turns[0]));
        OK(kill(getppid(), SIGUSR1));
        OK(sem_post(&turns[1]));
    }
}

static void expect_signal_before_post(void)
{
    unblock_signal(SIGUSR1);
    pid_t child = start_child(signal_then_post);
    for (int i = 1; i <= EXCHANGES; i++) {
        OK(sem_post(&turns[0]));
        WAIT_UNTIL(sem_wait(&turns[1]) == 0);
        syscall(SYS_futex, &turns[2], FUTEX_WAKE, 1);
        CHECK_EQ(signals_counted(), i);
    }
    expect_exit(child, 0);
}

MAIN_CASE(signal_comes_before_a_shared_futex_returns)
{
    turns = shared_memory(3 * sizeof *turns);
    OK(sem_init(&turns[0], true, 0) | sem_init(&turns[1], true, 0));
    on_signal(SIGUSR1, count_signal, SA_RESTART);
    block_signal(SIGUSR1);
    run_thread(expect_signal_before_post);
}
