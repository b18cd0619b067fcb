/* poll, select and the program's own epoll sets. */
#include "tests/behaviour/check.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>

enum { WAITERS = 50, MANY = 300, UNOPENED = 900 };
static struct channel channel;
static int set;
static struct epoll_event event;

static void put_later(void)
{
    settle();
    put(channel.far, "x");
}

static void pipe_fed_later(void)
{
    channel = pipe_channel();
    start(put_later);
}

CASE(poll_names_a_descriptor_twice)
{
    pipe_fed_later();
    struct pollfd fds[] = {{channel.near, POLLIN, -1},
                           {-1, POLLIN, -1},
                           {channel.near, POLLPRI, -1},
                           {channel.near, POLLRDNORM, -1}};
    CHECK_EQ(poll(fds, LENGTH(fds), -1), 2);
    CHECK_EQ(fds[0].revents, POLLIN);
    CHECK_ZERO(fds[1].revents | fds[2].revents);
    CHECK_EQ(fds[3].revents, POLLRDNORM);
}

CASE(poll_many_descriptors)
{
    struct pollfd fds[MANY];
    for (int i = 0; i < MANY; i++) {
        channel = pipe_channel();
        fds[i] = (struct pollfd){channel.near, POLLIN, 0};
    }
    start(put_later);
    CHECK_EQ(poll(fds, MANY, -1), 1);
    CHECK_EQ(fds[MANY - 1].revents, POLLIN);
}

CASE(poll_is_level_triggered)
{
    pipe_fed_later();
    for (int i = 0; i < 3; i++)
        CHECK_EQ(poll_one(channel.near, POLLIN, -1), POLLIN);
    expect(channel.near, "x");
    CHECK_ZERO(poll_one(channel.near, POLLIN, 0));
    put(channel.far, "y");
    CHECK_EQ(poll_one(channel.near, POLLIN, 0), POLLIN);
}

static void take_the_byte(void)
{
    expect(channel.near, "x");
}

CASE(poll_sees_that_another_process_drained_it)
{
    pipe_fed_later();
    CHECK_EQ(poll_one(channel.near, POLLIN, -1), POLLIN);
    expect_exit(start_child(take_the_byte), 0);
    CHECK_ZERO(poll_one(channel.near, POLLIN, SHORT_MS));
}

static void close_later(void)
{
    settle();
    OK(close(channel.far));
}

CASE(poll_reports_hangup_unasked)
{
    channel = pipe_channel();
    start(close_later);
    CHECK_EQ(poll_one(channel.near, 0, -1), POLLHUP);
}

CASE(poll_reports_error_unasked)
{
    channel = reversed(pipe_channel());
    start(close_later);
    CHECK_EQ(poll_one(channel.near, 0, -1), POLLERR);
}

CASE(poll_reports_half_close)
{
    channel = tcp_channel();
    start(close_later);
    CHECK_EQ(poll_one(channel.near, POLLRDHUP, -1), POLLRDHUP);
}

CASE(poll_files_and_unopened_descriptors)
{
    CHECK_EQ(poll_one(pattern_file(0), POLLIN | POLLOUT, -1), POLLIN | POLLOUT);
    CHECK_EQ(poll_one(OK(open("/dev/null", O_RDONLY)), POLLIN, -1), POLLIN);
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(poll_one(pattern_file(0), POLLPRI, SHORT_MS)));
    CHECK_EQ(poll_one(UNOPENED, POLLIN, -1), POLLNVAL);
}

static void poll_shared_pipe(int unused)
{
    struct pollfd fds[] = {{unix_channel().near, POLLIN, 0}, {channel.near, POLLIN, 0}};
    (void)unused;
    CHECK_EQ(poll(fds, LENGTH(fds), -1), 1);
    CHECK_EQ(fds[1].revents, POLLIN);
}

CASE(poll_one_pipe_from_all_threads)
{
    channel = pipe_channel();
    start_group(WAITERS, poll_shared_pipe);
    put_later();
    join_group();
}

CASE(bad_arguments)
{
    void *unmapped = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct timespec invalid = {0, -1};
    fd_set readable = {0};
    channel = pipe_channel();
    set = epoll_of(channel.near, EPOLLIN);
    FAILS(syscall(SYS_poll, unmapped, 1, -1), EFAULT);
    FAILS(syscall(SYS_poll, NULL, INT32_MAX, -1), EINVAL);
    FAILS(ppoll(NULL, 0, &invalid, NULL), EINVAL);
    FAILS(syscall(SYS_ppoll, NULL, 0, unmapped, NULL, 0), EFAULT);
    FAILS(ppoll(NULL, 0, NULL, unmapped), EFAULT);
    FAILS(select(-1, NULL, NULL, NULL, NULL), EINVAL);
    FAILS(select(1, unmapped, NULL, NULL, NULL), EFAULT);
    FAILS(pselect(0, NULL, NULL, NULL, &invalid, NULL), EINVAL);
    FAILS(epoll_wait(channel.near, &event, 1, -1), EINVAL);
    FAILS(syscall(SYS_epoll_wait, set, &event, 0, -1), EINVAL);
    FAILS(epoll_wait(UNOPENED, &event, 1, -1), EBADF);
    OK(close(channel.far));
    FD_SET(channel.far, &readable);
    FAILS(select(channel.far + 1, &readable, NULL, NULL, NULL), EBADF);
}

CASE(select_rewrites_its_sets_and_timeout)
{
    struct timeval left = {FOREVER_S, 0};
    struct channel idle = unix_channel();
    fd_set readable = {0};
    fd_set writable = {0};
    fill(idle.near);
    pipe_fed_later();
    FD_SET(idle.near, &readable);
    FD_SET(idle.near, &writable);
    FD_SET(channel.near, &readable);
    CHECK_EQ(select(FD_SETSIZE, &readable, &writable, NULL, &left), 1);
    CHECK(FD_ISSET(channel.near, &readable) && !FD_ISSET(idle.near, &readable) &&
          !FD_ISSET(idle.near, &writable));
    CHECK(left.tv_sec < FOREVER_S && left.tv_sec > FOREVER_S / 2);
}

CASE(select_timeout_clears_everything)
{
    struct timeval left = {0, SHORT_MS * 1000L};
    fd_set readable = {0};
    channel = pipe_channel();
    FD_SET(channel.near, &readable);
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(select(channel.near + 1, &readable, NULL, NULL, &left)));
    CHECK(!FD_ISSET(channel.near, &readable));
    CHECK_ZERO(left.tv_sec | left.tv_usec);
}

static void send_urgent(void)
{
    settle();
    CHECK_EQ(send(channel.far, "!", 1, MSG_OOB), 1);
}

CASE(select_exceptional_condition)
{
    fd_set exceptional = {0};
    channel = tcp_channel();
    FD_SET(channel.near, &exceptional);
    start(send_urgent);
    CHECK_EQ(select(channel.near + 1, NULL, NULL, &exceptional, NULL), 1);
}

static void expect_event(int from, int fd)
{
    struct epoll_event got;
    CHECK_EQ(epoll_wait(from, &got, 1, -1), 1);
    CHECK_EQ(got.data.fd, fd);
}

static void expect_no_event(void)
{
    TAKES_AT_LEAST(SHORT_MS, CHECK_ZERO(epoll_wait(set, &event, 1, SHORT_MS)));
}

static void first_event(uint32_t mode)
{
    pipe_fed_later();
    set = epoll_of(channel.near, EPOLLIN | mode);
    expect_event(set, channel.near);
}

CASE(epoll_level)
{
    first_event(0);
    expect_event(set, channel.near);
    take_the_byte();
    expect_no_event();
}

CASE(epoll_edge)
{
    first_event(EPOLLET);
    expect_no_event();
    take_the_byte();
    start(put_later);
    expect_event(set, channel.near);
}

static void rearm_later(void)
{
    settle();
    OK(epoll_ctl(set, EPOLL_CTL_MOD, channel.near, &(struct epoll_event){EPOLLIN, {.fd = channel.near}}));
}

CASE(epoll_oneshot_rearmed_during_a_wait)
{
    first_event(EPOLLONESHOT);
    expect_no_event();
    start(rearm_later);
    expect_event(set, channel.near);
}

/* The kernel allows no deeper nesting than this, so nothing else can put the outer set in a set of its own.
 */
CASE(epoll_nested_to_the_limit)
{
    pipe_fed_later();
    int inner = channel.near;
    set = epoll_of(inner, EPOLLIN);
    for (int depth = 1; depth < 5; depth++) {
        inner = set;
        set = epoll_of(inner, EPOLLIN);
    }
    expect_event(set, inner);
}

CASE(epoll_nested_after_a_wait)
{
    first_event(0);
    take_the_byte();
    int outer = epoll_of(set, EPOLLIN);
    start(put_later);
    expect_event(outer, set);
    expect_event(set, channel.near);
}

static void wait_for_event(int unused)
{
    (void)unused;
    expect_event(set, channel.near);
}

CASE(epoll_level_wakes_every_waiter)
{
    channel = pipe_channel();
    set = epoll_of(channel.near, EPOLLIN);
    start_group(WAITERS, wait_for_event);
    put_later();
    join_group();
}

CASE(epoll_forgets_a_closed_descriptor)
{
    first_event(0);
    OK(close(channel.near));
    expect_no_event();
}

CASE(epoll_and_read_share_a_descriptor)
{
    channel = unix_channel();
    set = epoll_of(channel.near, EPOLLIN | EPOLLET);
    start(put_later);
    take_the_byte();
    start(put_later);
    expect_event(set, channel.near);
}

static void rename_host_forever(void)
{
    for (;; settle())
        OK(sethostname("green", strlen("green")));
}

/* Such a file tells only the first who asks that it has changed. */
static int open_changing_file(void)
{
    require(unshare(CLONE_NEWUSER | CLONE_NEWUTS) == 0, "namespaces");
    return OK(open("/proc/sys/kernel/hostname", O_RDONLY));
}

MAIN_CASE(poll_sees_change_in_proc)
{
    int fd = open_changing_file();
    start(rename_host_forever);
    for (int i = 0; i < 3; i++)
        CHECK(poll_one(fd, POLLPRI, -1) & POLLPRI);
}

static void expect_changes(void)
{
    for (int i = 0; i < 3; i++)
        CHECK_EQ(epoll_wait(set, &event, 1, -1), 1);
}

MAIN_CASE(epoll_sees_change_in_proc)
{
    int fd = open_changing_file();
    start(rename_host_forever);
    set = epoll_of(fd, EPOLLPRI);
    expect_changes();
}

MAIN_CASE(nested_epoll_sees_change_in_proc)
{
    int fd = open_changing_file();
    start(rename_host_forever);
    int inner = OK(epoll_create1(0));
    set = epoll_of(inner, EPOLLIN);
    OK(epoll_ctl(inner, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLPRI}));
    expect_changes();
}

MAIN_CASE(epoll_from_before_threads_sees_change_in_proc)
{
    set = epoll_of(open_changing_file(), EPOLLPRI);
    start(rename_host_forever);
    expect_changes();
}

CASE(select_ignores_bits_beyond_the_table)
{
    fd_set readable;
    channel = pipe_channel();
    put(channel.far, "x");
    FD_ZERO(&readable);
    FD_SET(channel.near, &readable);
    FD_SET(UNOPENED, &readable);
    CHECK_EQ(select(FD_SETSIZE, &readable, NULL, NULL, NULL), 1);
}
