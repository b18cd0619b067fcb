/* accept, connect and sendfile, which have no flag against blocking. */
#include "shim/io/transfer.h"

#include <fcntl.h>
#include <sys/resource.h>

/* The kernel sets an fd aside before it waits, and fails at once if there is none. */
static bool is_short_of_fds(void)
{
    struct rlimit limit = {0};
    sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return limit.rlim_cur <= load_relaxed(&descriptors.table_size) &&
           sys(fcntl, limit.rlim_cur - 1, F_GETFD) >= 0;
}

/* Other processes usually share a listener, so its mode is left alone. If one of them takes the connection
 * first, the monitor steps in. */
static long attempt_accept(struct operation *operation)
{
    int fd = (int)operation->call->arg[0];
    bool would_wait = !(operation->seen & EPOLLRDHUP) && !fd_poll(fd, EPOLLIN) &&
                      socket_option(fd, SO_ACCEPTCONN) && !is_short_of_fds();
    return would_wait ? -EAGAIN : MUST_BLOCK;
}

static long block_briefly(struct operation *operation)
{
    return call_kernel(operation->call);
}

static long accept_when_ready(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    if (operation->descriptor->facts.kind < KIND_DATAGRAM || operation->descriptor->facts.is_nonblocking)
        return call_kernel(operation->call);
    operation->attempt = attempt_accept;
    operation->block = block_briefly;
    return operation_run(operation);
}

long on_accept(struct call *call)
{
    int flags = call->nr == SYS_accept4 ? (int)call->arg[3] : 0;
    if (flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC))
        return call_quick(call);
    const struct descriptor *before = descriptor_peek(call->arg[0]);
    enum fd_kind kind = before ? before->facts.kind : KIND_UNKNOWN;
    long listener = call->arg[0], fd = transfer_with_descriptor(call, EPOLLIN, accept_when_ready);
    if (fd < 0)
        return fd;
    const struct descriptor *after = descriptor_peek(listener);
    if (!kind && after && call->arg[0] == listener)
        kind = after->facts.kind;
    /* The program has not had the fd yet, so a child that was forked meanwhile cannot know of it. */
    struct fd_facts facts = {
        .epoch = load_ordered(&descriptors.epoch), .kind = kind, .is_nonblocking = flags & SOCK_NONBLOCK};
    descriptor_created(call->self, (int)fd, kind >= KIND_DATAGRAM ? facts : (struct fd_facts){0});
    return fd;
}

/* Calling connect again gives what the blocking call would, and leaves the socket in the same state. But
 * after a shutdown has ended the handshake, it would begin another. */
static long attempt_connect(struct operation *operation)
{
    long mode = operation_begin_nonblocking(operation);
    if (mode == MUST_BLOCK)
        return mode;
    bool is_cut = operation->has_progressed && operation->descriptor->facts.was_shut_down;
    long result = is_cut ? -socket_option((int)operation->call->arg[0], SO_ERROR) : 0;
    result = result ? result : call_quick(operation->call);
    if (result == -EINPROGRESS) { /* on the same machine it has usually finished already */
        operation->has_progressed = true;
        result = call_quick(operation->call);
    }
    operation_end_nonblocking(operation, mode);
    if (result == -EISCONN && operation->deadline)
        return 0;
    return result == -EALREADY ? -EAGAIN : result == -EAGAIN ? MUST_BLOCK : result;
}

static bool may_change_mode(const struct descriptor *descriptor, enum fd_kind least)
{
    return descriptor->facts.kind >= least && descriptor_is_sole(descriptor) &&
           !descriptor->facts.is_nonblocking;
}

static long connect_when_ready(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    operation->descriptor->facts.has_read = operation->descriptor->facts.was_shut_down = false;
    if (!may_change_mode(operation->descriptor, KIND_TCP))
        return call_kernel(operation->call);
    operation->attempt = attempt_connect;
    long result = operation_run(operation);
    if (result == -EAGAIN && operation->deadline)
        return operation->has_progressed ? -EINPROGRESS : -EALREADY;
    return result;
}

long on_connect(struct call *call)
{
    return transfer_with_descriptor(call, EPOLLOUT, connect_when_ready);
}

static long attempt_sendfile(struct operation *operation)
{
    if (operation->has_progressed && !operation_may_go_on(operation))
        return 0;
    long mode = operation_begin_nonblocking(operation);
    if (mode == MUST_BLOCK)
        return mode;
    long result = call_quick(operation->call);
    operation_end_nonblocking(operation, mode);
    return result;
}

static bool advance_sendfile(struct operation *operation, long moved)
{
    operation->deadline = 0; /* each chunk has a timeout of its own */
    return (operation->call->arg[3] -= moved) > 0;
}

/* A bound task leaves its calls to the kernel, and could meet the changed mode. */
static long sendfile_when_ready(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    if (!may_change_mode(operation->descriptor, KIND_STREAM) || load_relaxed(&state.bound_tasks) ||
        operation->call->arg[3] < 0)
        return call_kernel(operation->call);
    operation->call->arg[3] = LESSER(operation->call->arg[3], MOST_MOVED);
    operation->attempt = attempt_sendfile;
    return operation_complete(operation, advance_sendfile);
}

long on_sendfile(struct call *call)
{
    return transfer_with_descriptor(call, EPOLLOUT, sendfile_when_ready);
}
