/* An HTTP server on edge-triggered epoll, with one recv and one send per request: the least that one can do.
 * It has one loop, or as many as its argument says; the first also deals out the new connections. */
#include "bench/harness/harness.h"
#include "http.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { EVENTS = 1024 };

struct connection {
    int fd;
    int newlines;
};

static int listener, loop_count, *epolls;

static void watch(int epoll, int fd, struct connection *connection)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = connection};
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
}

static void accept_connections(void)
{
    static unsigned accepted;
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        struct connection *connection = malloc(sizeof *connection);
        CHECK(connection);
        *connection = (struct connection){.fd = fd};
        watch(epolls[accepted++ % loop_count], fd, connection);
    }
    CHECK(errno == EAGAIN);
}

static void serve(struct connection *connection)
{
    char buffer[HTTP_BUFFER];
    ssize_t count;
    do {
        count = recv(connection->fd, buffer, sizeof buffer, 0);
        if (count < 0 && errno == EAGAIN)
            return;
        if (count <= 0 || !http_answer(connection->fd, &connection->newlines, buffer, count)) {
            close(connection->fd);
            free(connection);
            return;
        }
    } while (count == sizeof buffer);
}

static void *run_loop(void *loop)
{
    for (;;) {
        struct epoll_event events[EVENTS];
        int count = epoll_wait(epolls[(long)loop], events, EVENTS, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                serve(events[i].data.ptr);
            else
                accept_connections();
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    loop_count = argc > 1 ? parse_count(argv[1]) : 1;
    epolls = allocate(loop_count, sizeof *epolls);
    for (int loop = 0; loop < loop_count; loop++) {
        epolls[loop] = epoll_create1(0);
        CHECK(epolls[loop] >= 0);
        if (loop > 0)
            start_thread(run_loop, loop);
    }
    listener = http_listen();
    CHECK(fcntl(listener, F_SETFL, O_NONBLOCK) == 0);
    watch(epolls[0], listener, NULL);
    run_loop(0);
}
