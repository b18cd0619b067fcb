/* TCP on 127.0.0.1, the only address that the benchmark uses. */
#include "harness.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

static struct sockaddr_in loopback_address(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* Closing it resets the connection, which leaves no port in TIME_WAIT to slow the next run. */
static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0);
    CHECK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger)) == 0);
    return fd;
}

int listen_on_loopback(int *port)
{
    int fd = open_socket();
    struct sockaddr_in address = loopback_address(0);
    socklen_t size = sizeof address;
    CHECK(bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

int connect_to_loopback(int port)
{
    int fd = open_socket();
    struct sockaddr_in address = loopback_address(port);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

void open_tcp_pair(int ends[2])
{
    static int listener, port;
    if (!port)
        listener = listen_on_loopback(&port);
    ends[1] = connect_to_loopback(port);
    ends[0] = accept(listener, NULL, NULL);
    CHECK(ends[0] >= 0);
}
