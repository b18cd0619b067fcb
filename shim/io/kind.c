/* Finding out what an fd is. */
#include "shim/io/descriptor.h"

#include "runtime/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <termios.h>

NOINLINE unsigned fd_poll(int fd, unsigned events)
{
    struct pollfd one = {.fd = fd, .events = (short)events};
    sys(poll, &one, 1, 0);
    return (unsigned short)one.revents;
}

enum fd_kind kind_of_socket(int domain, int type, int protocol)
{
    type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (domain == AF_UNIX)
        return type == SOCK_STREAM ? KIND_STREAM : KIND_DATAGRAM;
    if (domain != AF_INET && domain != AF_INET6)
        return KIND_OTHER;
    if (type == SOCK_STREAM)
        return !protocol || protocol == IPPROTO_TCP ? KIND_TCP : KIND_OTHER;
    return type == SOCK_DGRAM || type == SOCK_RAW ? KIND_DATAGRAM : KIND_OTHER;
}

NOINLINE int socket_option(int fd, int name)
{
    int value = 0;
    sys(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static enum fd_kind classify_socket(int fd)
{
    if (socket_option(fd, SO_RCVLOWAT) > 1)
        store_relaxed(&descriptors.uses_low_water, true);
    return kind_of_socket(socket_option(fd, SO_DOMAIN), socket_option(fd, SO_TYPE),
                          socket_option(fd, SO_PROTOCOL));
}

static enum fd_kind classify_device(int fd, dev_t device)
{
    enum { MINOR_BITS = 8, PTY_MULTIPLEXER = TTYAUX_MAJOR << MINOR_BITS | 2 };
    struct termios unused;
    if (device >> MINOR_BITS == MEM_MAJOR || sys(ioctl, fd, TCGETS, &unused))
        return KIND_OTHER;
    return device == PTY_MULTIPLEXER ? KIND_PTY_MASTER : KIND_TERMINAL;
}

static enum fd_kind classify_anonymous(int fd)
{
    static const char *const event_sources[] = {"[eventfd]", "[timerfd]", "[signalfd]", "inotify"};
    char path[48], target[32] = {0};
    struct text text = TEXT_IN(path);
    text_add(&text, "/proc/thread-self/fd/");
    text_add_number(&text, fd, 10);
    sys(readlink, path, target, sizeof target - 1);
    const char *name = text_after(target, "anon_inode:");
    for (size_t i = 0; name && i < COUNT_OF(event_sources); i++)
        if (text_equal(name, event_sources[i]))
            return KIND_EVENTS;
    return KIND_ANONYMOUS;
}

static enum fd_kind classify(int fd)
{
    struct stat status = {0};
    if (sys(fstat, fd, &status))
        return KIND_UNKNOWN;
    switch (status.st_mode & S_IFMT) {
    case S_IFSOCK:
        return classify_socket(fd);
    case S_IFIFO:
        return KIND_PIPE;
    case S_IFCHR:
        return classify_device(fd, status.st_rdev);
    case S_IFREG:
        return KIND_FILE;
    case 0:
        return classify_anonymous(fd);
    default:
        return KIND_OTHER;
    }
}

static bool is_kernels_file(int fd, const struct stat *status)
{
    struct statfs system = {0};
    return S_ISREG(status->st_mode) && !status->st_size && !sys(fstatfs, fd, &system) &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

bool sets_may_hold_files(void)
{
    bool has_set = false, has_file = false;
    for (int fd = 0; fd < (int)LESSER(descriptors.table_size, (unsigned)FD_SETSIZE); fd++) {
        struct stat status = {0};
        if (is_hidden(fd) || sys(fstat, fd, &status))
            continue;
        has_set |= !(status.st_mode & S_IFMT);
        has_file |= is_kernels_file(fd, &status);
    }
    return has_set && has_file;
}

NOINLINE void descriptor_classify(struct descriptor *descriptor)
{
    int fd = descriptor_begin_attempt(descriptor);
    enum fd_kind kind = classify(fd);
    descriptor->facts.is_nonblocking = kind >= KIND_EVENTS && sys(fcntl, fd, F_GETFL) & O_NONBLOCK;
    descriptor_end_attempt(descriptor);
    store_release(&descriptor->facts.kind, kind);
}
