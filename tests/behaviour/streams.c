/* Reads and writes: whole writes, short reads, flags, end-of-file and errors. */
#include "tests/behaviour/check.h"

#include <limits.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <termios.h>

enum { BIG = 1 << 20, WRITERS = 8, RECORDS = 50 };
static struct channel channel;

static void read_big(void)
{
    settle();
    expect_pattern(channel.near, BIG);
}

static void write_big(void)
{
    CHECK_EQ(write(channel.far, pattern(BIG), BIG), BIG);
}

static void transfer(struct channel through, void (*writer)(void))
{
    channel = through;
    pthread_t reader = start(read_big);
    writer();
    join(reader);
    CHECK(!is_nonblocking(channel.near) && !is_nonblocking(channel.far));
}

CASE(whole_write_pipe)
{
    transfer(pipe_channel(), write_big);
}
CASE(whole_write_fifo)
{
    transfer(fifo_channel(), write_big);
}
CASE(whole_write_unix)
{
    transfer(unix_channel(), write_big);
}
CASE(whole_write_tcp)
{
    transfer(tcp_channel(), write_big);
}
CASE(whole_write_terminal)
{
    transfer(reversed(terminal_channel()), write_big);
}

static void writev_big(void)
{
    static struct iovec parts[IOV_MAX];
    static struct iovec before[IOV_MAX];
    char *bytes = pattern(BIG);
    size_t done = 0;
    for (int i = 0; i < IOV_MAX; i++) {
        parts[i] = (struct iovec){bytes + done, i == IOV_MAX - 1 ? BIG - done : (size_t)i % 3 * 777};
        done += parts[i].iov_len;
    }
    memcpy(before, parts, sizeof parts);
    CHECK_EQ(writev(channel.far, parts, IOV_MAX), BIG);
    CHECK_ZERO(memcmp(before, parts, sizeof parts));
}

CASE(whole_writev_pipe)
{
    transfer(pipe_channel(), writev_big);
}
CASE(whole_writev_tcp)
{
    transfer(tcp_channel(), writev_big);
}

static void sendmsg_big(void)
{
    char *bytes = pattern(BIG);
    const struct iovec parts[] = {{bytes, 5}, {bytes + 5, BIG - 5}};
    CHECK_EQ(sendmsg(channel.far, &(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = 2}, 0),
             BIG);
}

CASE(whole_sendmsg)
{
    transfer(unix_channel(), sendmsg_big);
}

static void sendfile_big(void)
{
    int file = pattern_file(BIG);
    off_t offset = 0;
    CHECK_EQ(sendfile(channel.far, file, &offset, BIG / 2), BIG / 2);
    CHECK_EQ(offset, BIG / 2);
    CHECK_ZERO(lseek(file, 0, SEEK_CUR));
    OK(lseek(file, offset, SEEK_SET));
    CHECK_EQ(sendfile(channel.far, file, NULL, BIG), BIG / 2);
    CHECK_EQ(lseek(file, 0, SEEK_CUR), BIG);
}

CASE(whole_sendfile_tcp)
{
    transfer(tcp_channel(), sendfile_big);
}
CASE(whole_sendfile_unix)
{
    transfer(unix_channel(), sendfile_big);
}

static void splice_big(void)
{
    int file = pattern_file(BIG);
    struct channel buffer = pipe_channel();
    for (int held; (held = OK(splice(file, NULL, buffer.far, NULL, BIG, 0))) > 0;)
        CHECK_EQ(splice(buffer.near, NULL, channel.far, NULL, held, 0), held);
}

CASE(splice_file_to_socket)
{
    transfer(tcp_channel(), splice_big);
}

static void vmsplice_big(void)
{
    char *bytes = pattern(BIG);
    for (size_t done = 0; done < BIG;)
        done += OK(vmsplice(channel.far, &(struct iovec){bytes + done, BIG - done}, 1, 0));
}

CASE(vmsplice_to_pipe)
{
    transfer(pipe_channel(), vmsplice_big);
}

static void write_records(int writer)
{
    char record[PIPE_BUF];
    memset(record, writer, sizeof record);
    for (int i = 0; i < RECORDS; i++)
        CHECK_EQ(write(channel.far, record, sizeof record - 1), sizeof record - 1);
}

CASE(small_pipe_writes_are_atomic)
{
    char record[PIPE_BUF - 1];
    channel = pipe_channel();
    start_group(WRITERS, write_records);
    for (int i = 0; i < WRITERS * RECORDS; i++) {
        CHECK_EQ(read(channel.near, record, sizeof record), sizeof record);
        CHECK_ZERO(memcmp(record, record + 1, sizeof record - 1));
    }
    join_group();
}

static int written;

static void write_some(void)
{
    written = OK(write(channel.far, pattern(BIG), BIG));
}

static void interrupt_write(struct channel through)
{
    channel = through;
    on_signal(SIGUSR1, count_signal, SA_RESTART);
    pthread_t writer = start(write_some);
    poll_one(channel.near, POLLIN, -1);
    interrupt_and_join(writer, SIGUSR1);
    CHECK(written > 0 && written < BIG);
    OK(close(channel.far));
    expect_pattern(channel.near, written);
    expect(channel.near, "");
}

CASE(signal_ends_a_partial_pipe_write)
{
    interrupt_write(pipe_channel());
}
CASE(signal_ends_a_partial_tcp_write)
{
    interrupt_write(tcp_channel());
}

CASE(reader_leaves_during_a_write)
{
    channel = pipe_channel();
    on_signal(SIGPIPE, count_signal, 0);
    pthread_t writer = start(write_some);
    poll_one(channel.near, POLLIN, -1);
    settle();
    OK(close(channel.near));
    join(writer);
    CHECK(written > 0 && written < BIG);
    CHECK_EQ(signals_counted(), 1);
}

static void expect_end(void)
{
    expect(channel.near, "");
}

CASE(closing_the_writer_wakes_the_reader)
{
    struct channel channels[] = {pipe_channel(), fifo_channel(), unix_channel(), tcp_channel()};
    for (int i = 0; i < LENGTH(channels); i++) {
        channel = channels[i];
        pthread_t reader = start(expect_end);
        settle();
        OK(close(channel.far));
        join(reader);
    }
}

static void expect_data_then_end(void)
{
    expect(channel.near, "last");
    expect_end();
}

CASE(end_of_file_comes_with_the_data)
{
    channel = tcp_channel();
    pthread_t reader = start(expect_data_then_end);
    settle();
    CHECK_EQ(send(channel.far, "last", 4, MSG_MORE), 4);
    OK(shutdown(channel.far, SHUT_WR));
    join(reader);
}

static void expect_two_packets(void)
{
    expect(channel.near, "one");
    expect(channel.near, "two");
}

CASE(short_read_leaves_further_packets)
{
    int fds[2];
    OK(pipe2(fds, O_DIRECT));
    struct channel channels[] = {
        {fds[0], fds[1]}, udp_channel(), unix_channel_of(SOCK_DGRAM), unix_channel_of(SOCK_SEQPACKET)};
    for (int i = 0; i < LENGTH(channels); i++) {
        channel = channels[i];
        pthread_t reader = start(expect_two_packets);
        settle();
        put(channel.far, "one");
        put(channel.far, "two");
        join(reader);
    }
}

CASE(short_read_at_passed_descriptor)
{
    channel = unix_channel();
    send_fd(channel.far, STDIN_FILENO);
    put(channel.far, "after");
    expect(channel.near, "f");
    expect(channel.near, "after");
}

CASE(short_read_at_urgent_mark)
{
    channel = tcp_channel();
    set_option(channel.near, SOL_SOCKET, SO_OOBINLINE, 1);
    CHECK_EQ(send(channel.far, "before!", 7, MSG_OOB), 7);
    put(channel.far, "after");
    OK(shutdown(channel.far, SHUT_WR));
    CHECK(poll_one(channel.near, POLLRDHUP, -1));
    expect(channel.near, "before");
    CHECK_EQ(sockatmark(channel.near), 1);
    expect(channel.near, "!after");
}

CASE(empty_transfers_do_not_block)
{
    char byte = 0;
    struct channel channels[] = {pipe_channel(), fifo_channel(), unix_channel(), tcp_channel(),
                                 terminal_channel()};
    for (int i = 0; i < LENGTH(channels); i++) {
        CHECK_ZERO(read(channels[i].near, &byte, 0));
        CHECK_ZERO(readv(channels[i].near, &(struct iovec){&byte, 0}, 1));
        CHECK_ZERO(write(channels[i].far, &byte, 0));
    }
}

CASE(bad_arguments)
{
    void *unmapped = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char byte = 0;
    channel = pipe_channel();
    FAILS(read(-1, &byte, 1), EBADF);
    FAILS(read(INT_MAX, &byte, 1), EBADF);
    FAILS(read(channel.far, &byte, 1), EBADF);
    FAILS(write(channel.near, &byte, 1), EBADF);
    FAILS(recv(channel.near, &byte, 1, 0), ENOTSOCK);
    FAILS(accept(channel.near, NULL, NULL), ENOTSOCK);
    FAILS(pread(channel.near, &byte, 1, 0), ESPIPE);
    FAILS(write(channel.far, unmapped, 1), EFAULT);
    FAILS(writev(channel.far, unmapped, 1), EFAULT);
    FAILS(sendmsg(unix_channel().far, unmapped, 0), EFAULT);
    FAILS(recvmsg(unix_channel().far, unmapped, 0), EFAULT);
    FAILS(read(OK(open("/", O_RDONLY)), &byte, 1), EISDIR);
    FAILS(read(OK(eventfd(0, 0)), &byte, 1), EINVAL);
}

CASE(nowait_flag_is_honoured)
{
    char byte;
    FAILS(preadv2(unix_channel().near, &(struct iovec){&byte, 1}, 1, -1, RWF_NOWAIT), EAGAIN);
    FAILS(splice(pipe_channel().near, NULL, pipe_channel().far, NULL, 1, SPLICE_F_NONBLOCK), EAGAIN);
}

CASE(partly_cached_file_reads_whole)
{
    int file = pattern_file(BIG);
    char *got = malloc(BIG);
    OK(fdatasync(file));
    CHECK_ZERO(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
    CHECK_ZERO(posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM));
    CHECK_EQ(pread(file, got, 1, 0), 1);
    CHECK_EQ(read(file, got, BIG), BIG);
    CHECK_ZERO(memcmp(got, pattern(BIG), BIG));
    CHECK_ZERO(read(file, got, BIG));
    free(got);
}

static void change_terminal(tcflag_t local_flags, cc_t least, cc_t tenths)
{
    struct termios settings;
    channel = terminal_channel();
    OK(tcgetattr(channel.near, &settings));
    settings.c_lflag |= local_flags;
    settings.c_cc[VMIN] = least;
    settings.c_cc[VTIME] = tenths;
    OK(tcsetattr(channel.near, TCSANOW, &settings));
}

static void type_slowly(void)
{
    put(channel.far, "li");
    settle();
    put(channel.far, "ne\n");
}

CASE(terminal_waits_for_a_line)
{
    change_terminal(ICANON, 1, 0);
    start(type_slowly);
    expect(channel.near, "line\n");
}
CASE(terminal_waits_for_vmin)
{
    change_terminal(0, 5, 0);
    start(type_slowly);
    expect(channel.near, "line\n");
}
CASE(terminal_read_ends_at_vtime)
{
    change_terminal(0, 0, 1);
    TAKES_AT_LEAST(80, expect_end());
}
CASE(terminal_read_without_vmin_returns_at_once)
{
    change_terminal(0, 0, 0);
    expect_end();
}

static void expect_hangup(void)
{
    char byte;
    FAILS(read(channel.far, &byte, 1), EIO);
}

CASE(terminal_hangup_wakes_the_master)
{
    channel = terminal_channel();
    pthread_t reader = start(expect_hangup);
    settle();
    OK(close(channel.near));
    join(reader);
}

static void send_files_forever(void)
{
    for (int file = pattern_file(BIG);;)
        OK(sendfile(channel.near, file, &(off_t){0}, BIG));
}

static void drain_and_answer(void)
{
    static char sink[BIG / 8];
    for (;;) {
        OK(read(channel.far, sink, sizeof sink));
        send(channel.far, "x", 1, MSG_DONTWAIT);
    }
}

CASE(splice_blocks_beside_sendfile)
{
    struct channel through = pipe_channel();
    channel = tcp_channel();
    start(send_files_forever);
    start(drain_and_answer);
    for (int i = 0; i < 200; i++) {
        CHECK_EQ(splice(channel.near, NULL, through.far, NULL, 1, 0), 1);
        expect(through.near, "x");
    }
}

static void write_big_to_far(void)
{
    CHECK_EQ(write(channel.far, pattern(BIG), BIG), BIG);
}

CASE_WITH(fifo_write_stays_whole_when_pinned_midway, MAY_BIND)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    channel = fifo_channel();
    pthread_t writer = start(write_big_to_far);
    poll_one(channel.near, POLLIN, -1);
    settle();
    CHECK_ZERO(pthread_setaffinity_np(writer, sizeof one, &one));
    settle();
    expect_pattern(channel.near, BIG);
    join(writer);
}
