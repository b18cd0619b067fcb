/* Nanoseconds to pass a token to the next thread of a ring, through a file descriptor. */
#include "bench/harness/harness.h"

#include <poll.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_END, WRITE_END, LONG_TIMEOUT_MS = 3600 * 1000 };

static struct link {
    int ends[2];
    int epoll;
} * links;

static void open_pipe(struct link *link)
{
    CHECK(pipe(link->ends) == 0);
}

static void open_unix(struct link *link)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, link->ends) == 0);
}

static void open_tcp(struct link *link)
{
    open_tcp_pair(link->ends);
}

static void open_eventfd(struct link *link)
{
    link->ends[READ_END] = link->ends[WRITE_END] = eventfd(0, 0);
    CHECK(link->ends[READ_END] >= 0);
}

static void open_watched_eventfd(struct link *link)
{
    open_eventfd(link);
    link->epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(link->epoll, EPOLL_CTL_ADD, link->ends[READ_END], &event) == 0);
}

static void write_token(int member)
{
    uint64_t token = member + 1;
    CHECK(write(links[member].ends[WRITE_END], &token, sizeof token) == sizeof token);
}

static void read_token(int member)
{
    uint64_t token;
    CHECK(read(links[member].ends[READ_END], &token, sizeof token) == sizeof token);
    CHECK(token == (uint64_t)member + 1);
}

static void poll_for_token(int member)
{
    struct pollfd wanted = {.fd = links[member].ends[READ_END], .events = POLLIN};
    CHECK(poll(&wanted, 1, LONG_TIMEOUT_MS) == 1);
    read_token(member);
}

static void select_token(int member)
{
    int fd = links[member].ends[READ_END];
    CHECK(fd < FD_SETSIZE);
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(fd, &readable);
    CHECK(select(fd + 1, &readable, NULL, NULL, NULL) == 1);
    read_token(member);
}

static void epoll_for_token(int member)
{
    struct epoll_event event;
    CHECK(epoll_wait(links[member].epoll, &event, 1, -1) == 1);
    read_token(member);
}

static const struct kind {
    const char *name;
    void (*open)(struct link *link);
    void (*wait)(int member);
} kinds[] = {
    {.name = "pipe", .open = open_pipe, .wait = read_token},
    {.name = "unix", .open = open_unix, .wait = read_token},
    {.name = "tcp", .open = open_tcp, .wait = read_token},
    {.name = "eventfd", .open = open_eventfd, .wait = read_token},
    {.name = "poll", .open = open_eventfd, .wait = poll_for_token},
    {.name = "select", .open = open_eventfd, .wait = select_token},
    {.name = "epoll", .open = open_watched_eventfd, .wait = epoll_for_token},
};

int main(int argc, char **argv)
{
    const struct kind *kind = PARSE_KIND(argc, argv, kinds);
    raise_file_limit();
    links = allocate(thread_count, sizeof *links);
    for (int i = 0; i < thread_count; i++)
        kind->open(&links[i]);
    print_figure(time_ring(kind->wait, write_token));
}
