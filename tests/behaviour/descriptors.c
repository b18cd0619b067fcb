/* The descriptor table: modes, duplicates, closing and reuse, and no descriptors but the program's. */
#include "tests/behaviour/check.h"

#include <dirent.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { WAITERS = 50, ROUNDS = 300 };
static struct channel channel;
static char byte;

static void put_later(void)
{
    settle();
    put(channel.far, "x");
}

static void expect_blocking(int fd)
{
    pthread_t writer = start(put_later);
    expect(fd, "x");
    join(writer);
    CHECK(!is_nonblocking(fd));
}

static void expect_nonblocking(int fd)
{
    FAILS(read(fd, &byte, 1), EAGAIN);
    CHECK(is_nonblocking(fd));
}

static void waiting_still_works(void)
{
    channel = pipe_channel();
    expect_blocking(channel.near);
}

CASE(mode_is_shared_by_duplicates)
{
    struct channel channels[] = {pipe_channel(), fifo_channel(), tcp_channel(), terminal_channel()};
    for (int i = 0; i < LENGTH(channels); i++) {
        channel = channels[i];
        int copy = OK(dup(channel.near));
        expect_blocking(channel.near);
        set_nonblocking(copy, true);
        expect_nonblocking(channel.near);
        OK(ioctl(channel.near, FIONBIO, &(int){0}));
        expect_blocking(copy);
    }
}

static void flip_mode(void)
{
    set_nonblocking(channel.near, !is_nonblocking(channel.near));
}

CASE(mode_is_shared_with_a_child)
{
    channel = unix_channel();
    expect_blocking(channel.near);
    expect_exit(start_child(flip_mode), 0);
    expect_nonblocking(channel.near);
    expect_exit(start_child(flip_mode), 0);
    expect_blocking(channel.near);
}

CASE(mode_travels_with_a_passed_descriptor)
{
    struct channel carrier = unix_channel();
    channel = pipe_channel();
    send_fd(carrier.far, channel.near);
    int copy = receive_fd(carrier.near);
    expect_blocking(copy);
    flip_mode();
    expect_nonblocking(copy);
}

MAIN_CASE(mode_set_before_threads)
{
    channel = pipe_channel();
    flip_mode();
    run_thread(do_nothing);
    expect_nonblocking(channel.near);
}

static void accept_one(void)
{
    OK(accept(channel.near, NULL, NULL));
}

static void watch_mode(void)
{
    CHECK(!is_nonblocking(channel.near));
}

CASE(child_sees_a_listener_blocking_during_accept)
{
    channel.near = listener(AF_INET, 1);
    pthread_t acceptor = start(accept_one);
    settle();
    expect_exit(start_child(watch_mode), 0);
    connect_to(channel.near);
    join(acceptor);
}

static void read_one(int unused)
{
    char got;
    (void)unused;
    CHECK_EQ(read(channel.near, &got, 1), 1);
}

CASE(many_readers_of_one_descriptor)
{
    struct channel channels[] = {pipe_channel(), fifo_channel(), tcp_channel(), terminal_channel()};
    for (int i = 0; i < LENGTH(channels); i++) {
        channel = channels[i];
        start_group(WAITERS, read_one);
        settle();
        put(channel.far, "x");
        CHECK_EQ(write(channel.far, pattern(WAITERS), WAITERS - 1), WAITERS - 1);
        join_group();
    }
}

static void take_token(int unused)
{
    eventfd_t token;
    (void)unused;
    OK(eventfd_read(channel.near, &token));
}

CASE(many_readers_of_a_semaphore_eventfd)
{
    channel.near = OK(eventfd(0, EFD_SEMAPHORE));
    start_group(WAITERS, take_token);
    settle();
    OK(eventfd_write(channel.near, WAITERS));
    join_group();
}

static void write_to_near(void)
{
    put(channel.near, "w");
}

CASE(reader_and_writer_wait_on_one_socket)
{
    channel = unix_channel();
    long queued = fill(channel.near);
    pthread_t writer = start(write_to_near);
    expect_blocking(channel.near);
    CHECK_EQ(recv(channel.far, pattern(queued + 1), queued + 1, MSG_WAITALL), queued + 1);
    join(writer);
}

/* Taking the first byte proves that the reader is inside the call, which then holds the old socket. */
static void read_two(void)
{
    char got[3] = "";
    CHECK_EQ(recv(channel.near, got, 2, MSG_WAITALL), 2);
    CHECK_ZERO(strcmp(got, "ab"));
}

static int unread(int fd)
{
    int count;
    OK(ioctl(fd, FIONREAD, &count));
    return count;
}

static pthread_t start_held_reader(void)
{
    channel = unix_channel();
    put(channel.far, "a");
    pthread_t reader = start(read_two);
    WAIT_UNTIL(unread(channel.near) == 0);
    settle();
    return reader;
}

static void finish_held_reader(pthread_t reader)
{
    settle();
    put(channel.far, "b");
    join(reader);
    expect(channel.far, "");
}

CASE(close_during_a_wait)
{
    pthread_t reader = start_held_reader();
    OK(close(channel.near));
    FAILS(fcntl(channel.near, F_GETFD), EBADF);
    finish_held_reader(reader);
}

CASE(reuse_during_a_wait)
{
    pthread_t reader = start_held_reader();
    OK(close(channel.near));
    struct channel fresh = unix_channel();
    CHECK_EQ(fresh.near, channel.near);
    put(fresh.far, "fresh");
    finish_held_reader(reader);
    expect(fresh.near, "fresh");
}

CASE(dup2_during_a_wait)
{
    struct channel fresh = pipe_channel();
    pthread_t reader = start_held_reader();
    OK(dup2(fresh.near, channel.near));
    put(fresh.far, "fresh");
    finish_held_reader(reader);
    expect(channel.near, "fresh");
}

CASE(number_reused_for_each_kind)
{
    struct channel (*const makers[])(void) = {pipe_channel, tcp_channel, terminal_channel, udp_channel,
                                              fifo_channel};
    int number = pattern_file(1);
    expect_pattern(number, 1);
    for (int i = 0; i < LENGTH(makers); i++) {
        channel = makers[i]();
        OK(dup3(channel.near, number, O_CLOEXEC));
        expect_blocking(number);
    }
    OK(dup2(pattern_file(WAITERS), number));
    expect_pattern(number, WAITERS);
}

CASE(duplicate_outlives_the_original)
{
    waiting_still_works();
    int copy = OK(fcntl(channel.near, F_DUPFD, 500));
    OK(close(channel.near));
    expect_blocking(copy);
    OK(close(copy));
    CHECK_EQ(poll_one(channel.far, 0, 0), POLLERR);
}

static void *greet_and_close(void *fd)
{
    put(*(int *)fd, "x");
    OK(close(*(int *)fd));
    return NULL;
}

static void churn(int unused)
{
    (void)unused;
    for (int i = 0; i < ROUNDS; i++) {
        struct channel own = i % 2 ? pipe_channel() : unix_channel();
        pthread_t writer;
        CHECK_ZERO(pthread_create(&writer, NULL, greet_and_close, &own.far));
        expect(own.near, "x");
        OK(close(own.near));
        join(writer);
    }
}

CASE(reuse_with_events_in_flight)
{
    run_group(4, churn);
}

MAIN_CASE(new_descriptors_are_the_lowest_free)
{
    closefrom(3);
    waiting_still_works();
    CHECK_EQ(channel.near, 3);
    for (int expected = 5; expected < 1000; expected++)
        CHECK_EQ(dup(0), expected);
}

static int descriptor_limit(void)
{
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    return limit.rlim_cur < 1 << 16 ? (int)limit.rlim_cur : 1 << 16;
}

MAIN_CASE(no_other_descriptor_is_open)
{
    closefrom(3);
    waiting_still_works();
    for (int fd = channel.far + 1, limit = descriptor_limit(); fd < limit; fd++) {
        FAILS(fcntl(fd, F_GETFD), EBADF);
        FAILS(fstat(fd, &(struct stat){0}), EBADF);
        FAILS(write(fd, "", 0), EBADF);
        FAILS(close(fd), EBADF);
    }
    waiting_still_works();
}

CASE(close_range_of_everything)
{
    waiting_still_works();
    OK(close_range(3, ~0U, 0));
    waiting_still_works();
    CHECK_EQ(channel.near, 3);
}

CASE(closing_all_that_proc_lists)
{
    waiting_still_works();
    DIR *listing = opendir("/proc/self/fd");
    CHECK(listing);
    for (struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
    waiting_still_works();
}

CASE(dup2_onto_every_number)
{
    waiting_still_works();
    for (int fd = channel.far + 1, limit = descriptor_limit(); fd < limit; fd++) {
        CHECK_EQ(dup2(channel.near, fd), fd);
        OK(close(fd));
    }
    expect_blocking(channel.near);
}

static void exhaust_descriptors(void)
{
    closefrom(3);
    channel = pipe_channel();
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}));
    for (int expected = 5; expected < 16; expected++)
        CHECK_EQ(dup(0), expected);
    FAILS(dup(0), EMFILE);
}

CASE(waiting_at_a_lowered_limit)
{
    exhaust_descriptors();
    expect_blocking(channel.near);
}

static void open_fifo_for_writing(void)
{
    put(OK(open("fifo", O_WRONLY)), "x");
}

CASE(opening_a_fifo_waits_for_the_other_end)
{
    char folder[] = P_tmpdir "/fifo-XXXXXX";
    CHECK(mkdtemp(folder));
    OK(chdir(folder));
    OK(mkfifo("fifo", S_IRWXU));
    pthread_t writer = start(open_fifo_for_writing);
    settle();
    expect(OK(open("fifo", O_RDONLY)), "x");
    join(writer);
    OK(unlink("fifo"));
    OK(rmdir(folder));
}

static void read_until_shut_down(void)
{
    ssize_t result = read(channel.near, &byte, 1);
    CHECK(result == 0 || errno == EBADF);
}

static void close_under_readers_forever(void)
{
    for (;;) {
        channel = unix_channel();
        pthread_t reader = start(read_until_shut_down);
        sleep_ms(1);
        OK(shutdown(channel.near, SHUT_RDWR));
        OK(close(channel.near));
        join(reader);
        OK(close(channel.far));
    }
}

CASE(descriptor_limit_stays_as_set)
{
    start(close_under_readers_forever);
    for (long end = now_ms() + 10L * SHORT_MS, i = 0; now_ms() < end; i++) {
        struct rlimit set = {100 + i % 100, 1000}, got;
        OK(setrlimit(RLIMIT_NOFILE, &set));
        OK(getrlimit(RLIMIT_NOFILE, &got));
        CHECK_EQ(got.rlim_cur, set.rlim_cur);
    }
}
