/* Sockets: flags, timeouts, low-water marks, connecting, accepting and batches of messages. */
#include "tests/behaviour/check.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>

/* The kernel counts socket timeouts in ticks, and may end one a tick early. */
enum { TIMEOUT_MS = 50, EARLIEST_MS = 40, BIG = 1 << 20, BATCH = 3, CLIENTS = 40 };
static struct channel channel;
static int server;
static char buffer[64];

static void trickle(void)
{
    for (const char *digit = "012345"; *digit; digit++) {
        sleep_ms(3);
        CHECK_EQ(write(channel.far, digit, 1), 1);
    }
}

static void gather(struct channel through, int flags)
{
    channel = through;
    pthread_t writer = start(trickle);
    CHECK_EQ(recv(channel.near, buffer, 6, flags), 6);
    CHECK_ZERO(strcmp(buffer, "012345"));
    join(writer);
}

CASE(waitall_tcp)
{
    gather(tcp_channel(), MSG_WAITALL);
}
CASE(waitall_unix)
{
    gather(unix_channel(), MSG_WAITALL);
}
CASE(waitall_with_peek)
{
    gather(tcp_channel(), MSG_WAITALL | MSG_PEEK);
    expect(channel.near, "012345");
}

CASE(waitall_across_vectors)
{
    struct iovec parts[] = {{buffer, 2}, {buffer + 2, 4}};
    channel = tcp_channel();
    start(trickle);
    CHECK_EQ(recvmsg(channel.near, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL), 6);
    CHECK_ZERO(strcmp(buffer, "012345"));
}

static void trickle_and_close(void)
{
    trickle();
    OK(close(channel.far));
}

CASE(waitall_stops_at_end_of_file)
{
    channel = tcp_channel();
    start(trickle_and_close);
    CHECK_EQ(recv(channel.near, buffer, sizeof buffer, MSG_WAITALL), 6);
}

CASE(waitall_stops_at_timeout)
{
    channel = unix_channel();
    put(channel.far, "abc");
    set_timeout_ms(channel.near, SO_RCVTIMEO, TIMEOUT_MS);
    TAKES_AT_LEAST(EARLIEST_MS, CHECK_EQ(recv(channel.near, buffer, sizeof buffer, MSG_WAITALL), 3));
}

CASE(waitall_takes_one_datagram)
{
    struct channel channels[] = {udp_channel(), unix_channel_of(SOCK_SEQPACKET)};
    for (int i = 0; i < LENGTH(channels); i++) {
        put(channels[i].far, "one");
        put(channels[i].far, "two");
        CHECK_EQ(recv(channels[i].near, buffer, sizeof buffer, MSG_WAITALL), 3);
    }
}

static struct channel with_low_water(struct channel through)
{
    set_option(through.near, SOL_SOCKET, SO_RCVLOWAT, 6);
    return through;
}

CASE(low_water_unix)
{
    gather(with_low_water(unix_channel()), 0);
}

static void send_six(void)
{
    settle();
    put(channel.far, "012345");
}

/* TCP wakes a reader only when the mark is met by bytes that it has not yet taken. */
CASE(low_water_tcp)
{
    channel = with_low_water(tcp_channel());
    put(channel.far, "ab");
    start(send_six);
    expect(channel.near, "ab012345");
}

CASE(low_water_holds_back_poll)
{
    channel = with_low_water(tcp_channel());
    put(channel.far, "ab");
    CHECK_ZERO(poll_one(channel.near, POLLIN, SHORT_MS));
    start(send_six);
    CHECK_EQ(poll_one(channel.near, POLLIN, -1), POLLIN);
}

static void expect_read_timeout(int fd)
{
    TAKES_AT_LEAST(EARLIEST_MS, FAILS(read(fd, buffer, 1), EAGAIN));
}

CASE(receive_timeout_set_and_cleared)
{
    channel = tcp_channel();
    set_timeout_ms(channel.near, SO_RCVTIMEO, TIMEOUT_MS);
    expect_read_timeout(channel.near);
    set_timeout_ms(channel.near, SO_RCVTIMEO, 0);
    start(send_six);
    expect(channel.near, "012345");
}

CASE(receive_timeout_set_through_a_duplicate)
{
    channel = unix_channel();
    start(send_six);
    expect(channel.near, "012345");
    set_timeout_ms(OK(dup(channel.near)), SO_RCVTIMEO, TIMEOUT_MS);
    expect_read_timeout(channel.near);
}

MAIN_CASE(receive_timeout_set_before_threads)
{
    channel = udp_channel();
    set_timeout_ms(channel.near, SO_RCVTIMEO, TIMEOUT_MS);
    run_thread(do_nothing);
    expect_read_timeout(channel.near);
}

CASE(receive_timeout_is_inherited_through_accept)
{
    server = listener(AF_INET, 1);
    set_timeout_ms(server, SO_RCVTIMEO, TIMEOUT_MS);
    TAKES_AT_LEAST(EARLIEST_MS, FAILS(accept(server, NULL, NULL), EAGAIN));
    connect_to(server);
    poll_one(server, POLLIN, -1);
    expect_read_timeout(OK(accept(server, NULL, NULL)));
}

CASE(send_timeout_gives_the_partial_count)
{
    channel = unix_channel();
    set_timeout_ms(channel.near, SO_SNDTIMEO, TIMEOUT_MS);
    int sent = OK(write(channel.near, pattern(BIG), BIG));
    CHECK(sent > 0 && sent < BIG);
    TAKES_AT_LEAST(EARLIEST_MS, FAILS(write(channel.near, "x", 1), EAGAIN));
    expect_pattern(channel.far, sent);
}

CASE(flags_that_never_wait)
{
    channel = tcp_channel();
    FAILS(recv(channel.near, buffer, 1, MSG_DONTWAIT), EAGAIN);
    FAILS(recv(channel.near, buffer, 1, MSG_DONTWAIT | MSG_WAITALL), EAGAIN);
    FAILS(recv(channel.near, buffer, 1, MSG_ERRQUEUE), EAGAIN);
    FAILS(recv(channel.near, buffer, 1, MSG_OOB), EINVAL);
    CHECK(OK(send(channel.near, pattern(BIG), BIG, MSG_DONTWAIT)) < BIG);
}

static void send_urgent(void)
{
    settle();
    CHECK_EQ(send(channel.far, "!", 1, MSG_OOB), 1);
}

CASE(urgent_data)
{
    channel = tcp_channel();
    start(send_urgent);
    CHECK_EQ(poll_one(channel.near, POLLPRI, -1), POLLPRI);
    CHECK_EQ(recv(channel.near, buffer, 1, MSG_OOB), 1);
    CHECK_EQ(buffer[0], '!');
}

CASE(datagram_source_and_truncation)
{
    struct sockaddr_storage source;
    socklen_t size = sizeof source;
    channel = udp_channel();
    start(send_six);
    CHECK_EQ(recvfrom(channel.near, buffer, 2, MSG_TRUNC, (struct sockaddr *)&source, &size), 6);
    CHECK_EQ(size, sizeof(struct sockaddr_in));
    CHECK_ZERO(send(channel.far, "", 0, 0));
    CHECK_ZERO(recv(channel.near, buffer, 1, 0));
}

static void expect_reset(void)
{
    FAILS(read(channel.near, buffer, 1), ECONNRESET);
}

CASE(reset_wakes_the_reader)
{
    channel = tcp_channel();
    pthread_t reader = start(expect_reset);
    settle();
    OK(setsockopt(channel.far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    OK(close(channel.far));
    join(reader);
    FAILS(send(channel.near, "x", 1, MSG_NOSIGNAL), EPIPE);
}

static void expect_end(void)
{
    expect(channel.near, "");
}

static void expect_accept_to_fail(void)
{
    FAILS(accept(server, NULL, NULL), EINVAL);
}

CASE(shutdown_wakes_own_waiters)
{
    channel = tcp_channel();
    server = listener(AF_INET, 1);
    pthread_t reader = start(expect_end);
    pthread_t acceptor = start(expect_accept_to_fail);
    settle();
    OK(shutdown(channel.near, SHUT_RD));
    OK(shutdown(server, SHUT_RDWR));
    join(reader);
    join(acceptor);
}

CASE(connect_refused)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));
    server = bound_socket(AF_INET, SOCK_STREAM);
    FAILS(connect_socket(fd, server), ECONNREFUSED);
    CHECK(!is_nonblocking(fd));
    OK(listen(server, 1));
    OK(connect_socket(fd, server));
    FAILS(connect_socket(fd, server), EISCONN);
    FAILS(connect_socket(OK(socket(AF_UNIX, SOCK_STREAM, 0)), bound_socket(AF_UNIX, SOCK_STREAM)),
          ECONNREFUSED);
}

CASE(connect_without_blocking)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
    int error;
    FAILS(connect_socket(fd, bound_socket(AF_INET, SOCK_STREAM)), EINPROGRESS);
    CHECK(poll_one(fd, POLLOUT, -1) & POLLERR);
    OK(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}));
    CHECK_EQ(error, ECONNREFUSED);
    CHECK(is_nonblocking(fd));
}

static int socket_facing_full_backlog(int family)
{
    server = listener(family, 0);
    connect_to(server);
    poll_one(server, POLLIN, -1);
    return OK(socket(family, SOCK_STREAM, 0));
}

CASE(connect_timeout_tcp)
{
    int fd = socket_facing_full_backlog(AF_INET);
    set_timeout_ms(fd, SO_SNDTIMEO, TIMEOUT_MS);
    TAKES_AT_LEAST(EARLIEST_MS, FAILS(connect_socket(fd, server), EINPROGRESS));
    FAILS(connect_socket(fd, server), EALREADY);
}

CASE(connect_timeout_unix)
{
    int fd = socket_facing_full_backlog(AF_UNIX);
    set_timeout_ms(fd, SO_SNDTIMEO, TIMEOUT_MS);
    TAKES_AT_LEAST(EARLIEST_MS, FAILS(connect_socket(fd, server), EAGAIN));
    set_nonblocking(fd, true);
    FAILS(connect_socket(fd, server), EAGAIN);
}

static void connect_until_interrupted(void)
{
    FAILS(connect_socket(channel.near, server), EINTR);
}

CASE(connect_interrupted_stays_blocking)
{
    channel.near = socket_facing_full_backlog(AF_INET);
    on_signal(SIGUSR1, count_signal, 0);
    pthread_t thread = start(connect_until_interrupted);
    settle();
    CHECK(!is_nonblocking(channel.near));
    interrupt_and_join(thread, SIGUSR1);
    CHECK(!is_nonblocking(channel.near));
}

CASE(accept_flags_and_address)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    server = listener(AF_INET, 2);
    set_nonblocking(server, true);
    FAILS(accept(server, NULL, NULL), EAGAIN);
    FAILS(accept4(server, NULL, NULL, -1), EINVAL);
    connect_to(server);
    poll_one(server, POLLIN, -1);
    CHECK(!is_nonblocking(OK(accept(server, (struct sockaddr *)&peer, &size))));
    CHECK_EQ(size, sizeof(struct sockaddr_in));
    set_nonblocking(server, false);
    connect_to(server);
    int fd = OK(accept4(server, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    FAILS(read(fd, buffer, 1), EAGAIN);
    FAILS(accept(fd, NULL, NULL), EINVAL);
    FAILS(accept(udp_channel().near, NULL, NULL), EOPNOTSUPP);
}

static void greet_one(int unused)
{
    (void)unused;
    put(OK(accept(server, NULL, NULL)), "hello");
}

static void greet_many(void)
{
    run_group(CLIENTS, greet_one);
}

CASE(acceptors_in_two_processes)
{
    server = listener(AF_INET, CLIENTS);
    pid_t child = start_child(greet_many);
    pthread_t thread = start(greet_many);
    settle();
    for (int i = 0; i < 2 * CLIENTS; i++)
        expect(connect_to(server), "hello");
    join(thread);
    expect_exit(child, 0);
}

static struct mmsghdr *batch_of(char *bytes, size_t each)
{
    static __thread struct iovec parts[BATCH];
    static __thread struct mmsghdr messages[BATCH];
    for (int i = 0; i < BATCH; i++) {
        parts[i] = (struct iovec){bytes + i * each, each};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    return messages;
}

CASE(recvmmsg_waits_for_the_whole_batch)
{
    channel = udp_channel();
    start(trickle);
    CHECK_EQ(recvmmsg(channel.near, batch_of(buffer, 1), BATCH, 0, NULL), BATCH);
    CHECK_ZERO(strcmp(buffer, "012"));
}

CASE(recvmmsg_waits_for_one)
{
    channel = udp_channel();
    start(send_six);
    CHECK_EQ(recvmmsg(channel.near, batch_of(buffer, 8), BATCH, MSG_WAITFORONE, NULL), 1);
}

static void read_batch(void)
{
    expect_pattern(channel.far, (size_t)BATCH * BIG);
}

CASE(sendmmsg_sends_the_whole_batch)
{
    struct mmsghdr *messages = batch_of(pattern((size_t)BATCH * BIG), BIG);
    channel = unix_channel();
    pthread_t reader = start(read_batch);
    CHECK_EQ(sendmmsg(channel.near, messages, BATCH, 0), BATCH);
    CHECK_EQ(messages[BATCH - 1].msg_len, BIG);
    join(reader);
}

static void resolve(int unused)
{
    struct addrinfo *found;
    (void)unused;
    CHECK_ZERO(getaddrinfo("127.0.0.1", "80", &(struct addrinfo){.ai_flags = AI_NUMERICHOST | AI_ADDRCONFIG},
                           &found));
    freeaddrinfo(found);
}

CASE(resolver_asks_the_kernel_for_interfaces)
{
    run_group(8, resolve);
}

static void connect_until_shut_down(void)
{
    FAILS(connect_socket(channel.near, server), ECONNRESET);
}

CASE(shutdown_ends_connect)
{
    channel.near = socket_facing_full_backlog(AF_INET);
    pthread_t thread = start(connect_until_shut_down);
    struct tcp_info info = {0};
    WAIT_UNTIL(!getsockopt(channel.near, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) &&
               info.tcpi_state == TCP_SYN_SENT);
    OK(shutdown(channel.near, SHUT_RDWR));
    join(thread);
}

CASE(wait_all_leaves_a_reset_for_the_next_call)
{
    channel = tcp_channel();
    put(channel.far, "abc");
    OK(setsockopt(channel.far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    OK(close(channel.far));
    settle();
    CHECK_EQ(recv(channel.near, buffer, sizeof buffer, MSG_WAITALL), 3);
    FAILS(recv(channel.near, buffer, sizeof buffer, MSG_WAITALL), ECONNRESET);
}

static void provoke_refusal(void)
{
    WAIT_UNTIL(!poll_one(channel.near, POLLIN, 0));
    put(channel.near, "x");
}

CASE(recvmmsg_leaves_an_error_for_the_next_call)
{
    struct iovec part = {buffer, sizeof buffer};
    struct mmsghdr messages[2] = {{.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}},
                                  {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}}};
    channel = udp_channel();
    put(channel.far, "x");
    poll_one(channel.near, POLLIN, -1);
    OK(close(channel.far));
    start(provoke_refusal);
    CHECK_EQ(recvmmsg(channel.near, messages, 2, 0, NULL), 1);
    FAILS(recv(channel.near, buffer, 1, MSG_DONTWAIT), ECONNREFUSED);
}

CASE(negative_timeout_never_waits)
{
    channel = unix_channel();
    OK(setsockopt(channel.near, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){-1, 0}, sizeof(struct timeval)));
    FAILS(read(channel.near, buffer, 1), EAGAIN);
}

enum { STEADY_TIMEOUT_MS = 1000, PAUSE_MS = 40, STEADY_BYTES = 2 * BIG };

static void read_steadily(void)
{
    static char part[STEADY_BYTES / (3 * STEADY_TIMEOUT_MS / 2 / PAUSE_MS)];
    while (recv(channel.far, part, sizeof part, MSG_WAITALL) > 0)
        sleep_ms(PAUSE_MS);
}

static void start_steady_reader(void)
{
    channel = unix_channel();
    set_option(channel.near, SOL_SOCKET, SO_SNDBUF, BIG / 32);
    set_timeout_ms(channel.near, SO_SNDTIMEO, STEADY_TIMEOUT_MS);
    start(read_steadily);
}

CASE(unix_send_timeout_starts_afresh_with_progress)
{
    start_steady_reader();
    CHECK_EQ(write(channel.near, pattern(STEADY_BYTES), STEADY_BYTES), STEADY_BYTES);
}

CASE(sendfile_timeout_starts_afresh_with_progress)
{
    start_steady_reader();
    CHECK_EQ(sendfile(channel.near, pattern_file(STEADY_BYTES), NULL, STEADY_BYTES), STEADY_BYTES);
}
