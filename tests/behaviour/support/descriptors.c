/* Helpers that make and use descriptors. All traffic stays on loopback. */
#include "tests/behaviour/check.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/stat.h>

enum { CHUNK = 4096, PATTERN_PERIOD = 251, TCP_BUFFER = 64 * 1024 };

struct channel pipe_channel(void)
{
    int fds[2];
    OK(pipe(fds));
    return (struct channel){fds[0], fds[1]};
}

struct channel fifo_channel(void)
{
    char folder[] = P_tmpdir "/fifo-XXXXXX";
    char path[sizeof folder + sizeof "/fifo"];
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/fifo", folder);
    OK(mkfifo(path, S_IRWXU));
    int reader = OK(open(path, O_RDONLY | O_NONBLOCK));
    int writer = OK(open(path, O_WRONLY));
    set_nonblocking(reader, false);
    OK(unlink(path));
    OK(rmdir(folder));
    return (struct channel){reader, writer};
}

struct channel unix_channel_of(int type)
{
    int fds[2];
    OK(socketpair(AF_UNIX, type, 0, fds));
    return (struct channel){fds[0], fds[1]};
}

struct channel unix_channel(void)
{
    return unix_channel_of(SOCK_STREAM);
}

/* Fixed buffers, since autotuned ones take megabytes to fill and then grow. */
struct channel tcp_channel(void)
{
    int server = listener(AF_INET, 1);
    int client = OK(socket(AF_INET, SOCK_STREAM, 0));
    int both[] = {server, client};
    for (int i = 0; i < LENGTH(both); i++) {
        set_option(both[i], SOL_SOCKET, SO_SNDBUF, TCP_BUFFER);
        set_option(both[i], SOL_SOCKET, SO_RCVBUF, TCP_BUFFER);
        set_option(both[i], IPPROTO_TCP, TCP_MAXSEG, CHUNK);
        set_option(both[i], IPPROTO_TCP, TCP_NODELAY, 1);
    }
    OK(connect_socket(client, server));
    int accepted = OK(accept(server, NULL, NULL));
    OK(close(server));
    return (struct channel){accepted, client};
}

struct channel udp_channel(void)
{
    struct channel channel = {bound_socket(AF_INET, SOCK_DGRAM), bound_socket(AF_INET, SOCK_DGRAM)};
    OK(connect_socket(channel.near, channel.far));
    OK(connect_socket(channel.far, channel.near));
    return channel;
}

struct channel terminal_channel(void)
{
    struct channel channel;
    struct termios raw = {0};
    cfmakeraw(&raw);
    raw.c_cflag |= CREAD | B38400;
    OK(openpty(&channel.far, &channel.near, NULL, &raw, NULL));
    return channel;
}

struct channel reversed(struct channel channel)
{
    return (struct channel){channel.far, channel.near};
}

int bound_socket(int family, int type)
{
    int fd = OK(socket(family, type, 0));
    struct sockaddr_in address = {.sin_family = family, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    OK(bind(fd, (struct sockaddr *)&address, family == AF_UNIX ? sizeof(sa_family_t) : sizeof address));
    return fd;
}

int listener(int family, int backlog)
{
    int fd = bound_socket(family, SOCK_STREAM);
    OK(listen(fd, backlog));
    return fd;
}

int connect_socket(int fd, int server)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    OK(getsockname(server, (struct sockaddr *)&address, &size));
    return connect(fd, (struct sockaddr *)&address, size);
}

int connect_to(int server)
{
    int family;
    OK(getsockopt(server, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}));
    int fd = OK(socket(family, SOCK_STREAM, 0));
    OK(connect_socket(fd, server));
    return fd;
}

void set_option(int fd, int level, int name, int value)
{
    OK(setsockopt(fd, level, name, &value, sizeof value));
}

void set_timeout_ms(int fd, int name, long ms)
{
    struct timeval timeout = {ms / 1000, ms % 1000 * 1000};
    OK(setsockopt(fd, SOL_SOCKET, name, &timeout, sizeof timeout));
}

void set_nonblocking(int fd, bool on)
{
    int flags = OK(fcntl(fd, F_GETFL));
    OK(fcntl(fd, F_SETFL, on ? flags | O_NONBLOCK : flags & ~O_NONBLOCK));
}

bool is_nonblocking(int fd)
{
    return OK(fcntl(fd, F_GETFL)) & O_NONBLOCK;
}

int poll_one(int fd, short events, int timeout_ms)
{
    struct pollfd entry = {.fd = fd, .events = events};
    int ready = OK(poll(&entry, 1, timeout_ms));
    CHECK_EQ(ready, entry.revents != 0);
    return entry.revents;
}

int epoll_of(int fd, uint32_t events)
{
    int set = OK(epoll_create1(0));
    OK(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events, .data.fd = fd}));
    return set;
}

void put(int fd, const char *text)
{
    CHECK_EQ(write(fd, text, strlen(text)), strlen(text));
}

void expect(int fd, const char *text)
{
    char got[128] = "";
    CHECK_EQ(read(fd, got, sizeof got - 1), strlen(text));
    CHECK_ZERO(strcmp(got, text));
}

long fill(int fd)
{
    static const char zeros[CHUNK];
    long total = 0;
    set_nonblocking(fd, true);
    for (size_t size = CHUNK; size > 0; size /= CHUNK) {
        for (long count; (count = write(fd, zeros, size)) > 0;)
            total += count;
        CHECK_EQ(errno, EAGAIN);
    }
    set_nonblocking(fd, false);
    return total;
}

char *pattern(size_t size)
{
    char *bytes = malloc(size + 1);
    CHECK(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(i % PATTERN_PERIOD);
    return bytes;
}

void expect_pattern(int fd, size_t size)
{
    char *expected = pattern(size);
    char chunk[CHUNK];
    for (size_t done = 0; done < size;) {
        int count = OK(read(fd, chunk, size - done < CHUNK ? size - done : CHUNK));
        CHECK(count > 0);
        CHECK_ZERO(memcmp(chunk, expected + done, count));
        done += count;
    }
    free(expected);
}

int pattern_file(size_t size)
{
    char path[] = P_tmpdir "/pattern-XXXXXX";
    int fd = OK(mkstemp(path));
    char *bytes = pattern(size);
    OK(unlink(path));
    CHECK_EQ(pwrite(fd, bytes, size, 0), size);
    free(bytes);
    return fd;
}

const char *read_text(const char *path)
{
    static char text[2 * CHUNK];
    int fd = OK(open(path, O_RDONLY));
    text[OK(read(fd, text, sizeof text - 1))] = '\0';
    OK(close(fd));
    return text;
}

struct fd_message {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char byte;
    struct iovec data;
    struct msghdr header;
};

static struct cmsghdr *prepare_message(struct fd_message *message)
{
    *message = (struct fd_message){.byte = 'f', .data = {&message->byte, 1}};
    message->header = (struct msghdr){.msg_iov = &message->data,
                                      .msg_iovlen = 1,
                                      .msg_control = message->control,
                                      .msg_controllen = sizeof message->control};
    return (struct cmsghdr *)message->control;
}

void send_fd(int socket, int fd)
{
    struct fd_message message;
    struct cmsghdr *rights = prepare_message(&message);
    *rights =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    CHECK_EQ(sendmsg(socket, &message.header, 0), 1);
}

int receive_fd(int socket)
{
    struct fd_message message;
    struct cmsghdr *rights = prepare_message(&message);
    int fd;
    CHECK_EQ(recvmsg(socket, &message.header, 0), 1);
    CHECK_EQ(rights->cmsg_type, SCM_RIGHTS);
    memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return fd;
}
