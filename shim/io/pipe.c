/* Reading and writing pipes, terminals and event sources. Those that refuse RWF_NOWAIT are polled, and then
 * given the call that may block; if another reader wins that race, the monitor steps in. */
#include "shim/io/transfer.h"
#include "shim/signal/signal.h"
#include "shim/user.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <termios.h>

static struct call *as_vector_call(struct operation *operation)
{
    struct call *call = operation->call;
    call->nr = operation->event == EPOLLIN ? SYS_readv : SYS_writev;
    call->arg[1] = (long)transfer_of(operation)->message.msg_iov;
    call->arg[2] = (long)transfer_of(operation)->message.msg_iovlen;
    return call;
}

static long block(struct operation *operation)
{
    struct call *call = as_vector_call(operation);
    const struct fd_facts *facts = &operation->descriptor->facts;
    long result = facts->kind == KIND_TERMINAL ? call_with_job_control(call) : call_kernel(call);
    /* A write that loses its reader midway raises SIGPIPE, and yet returns its count. */
    if (result > 0 && operation->event == EPOLLOUT && facts->kind == KIND_PIPE && !facts->is_nonblocking)
        queue_collect_write_signals(call->self);
    if (operation->event == EPOLLOUT)
        transfer_note_blocked(transfer_of(operation), result);
    return result;
}

/* Whether a read would wait for just what poll waits for. */
static bool is_plain_terminal(int fd)
{
    struct termios modes = {0};
    int foreground = 0;
    sys(ioctl, fd, TCGETS, &modes);
    if (!sys(ioctl, fd, TIOCGPGRP, &foreground) && foreground != sys(getpgrp))
        return false;
    return modes.c_lflag & ICANON || modes.c_cc[VMIN] == 1;
}

/* A pipe that polls as full may still have room in its last page. */
static bool is_full(int fd)
{
    int held = 0;
    return !sys(ioctl, fd, FIONREAD, &held) && held >= sys(fcntl, fd, F_GETPIPE_SZ);
}

/* For an fd that poll calls not ready. */
static long attempt_unready(struct operation *operation, int fd)
{
    const struct call *call = operation->call;
    bool is_reading = operation->event == EPOLLIN;
    switch (operation->descriptor->facts.kind) {
    case KIND_PIPE:;
        long access = sys(fcntl, fd, F_GETFL) & O_ACCMODE;
        if (access == (is_reading ? O_WRONLY : O_RDONLY))
            return MUST_BLOCK;
        if (!is_reading)
            return is_full(fd) ? -EAGAIN : MUST_BLOCK;
        /* A FIFO that has never had a writer reads as ended, which poll does not show. */
        if (access == O_RDONLY) {
            long result = sys(vmsplice, fd, call->arg[1], call->arg[2], SPLICE_F_NONBLOCK);
            return result >= 0 || result == -EAGAIN ? result : MUST_BLOCK;
        }
        return -EAGAIN;
    case KIND_TERMINAL:
        return !is_reading || is_plain_terminal(fd) ? -EAGAIN : MUST_BLOCK;
    default:
        return transfer_of(operation)->head.iov_len >= sizeof(uint64_t) ||
                       operation->descriptor->facts.kind != KIND_EVENTS
                   ? -EAGAIN
                   : MUST_BLOCK;
    }
}

static long attempt(struct operation *operation)
{
    struct call *call = as_vector_call(operation);
    long fd = call->arg[0], number = operation->event == EPOLLIN ? SYS_preadv2 : SYS_pwritev2;
    /* Kernels too old for the net refuse the flag for pipes, and gVisor accepts it and then blocks. */
    long result = state.has_net ? call_instead(call->self, number,
                                               (long[6]){fd, call->arg[1], call->arg[2], -1, 0, RWF_NOWAIT})
                                : -EOPNOTSUPP;
    if (result != -EOPNOTSUPP && result != -ENOSYS)
        return result;
    struct pollfd gate = {.fd = (int)fd, .events = (short)operation->event};
    return CALL_INSTEAD(call->self, poll, (long)&gate, 1) > 0 ? MUST_BLOCK
                                                              : attempt_unready(operation, (int)fd);
}

static bool advance(struct operation *operation, long moved)
{
    return transfer_advance(transfer_of(operation), moved);
}

/* A write to an eventfd waits only if the counter would overflow, which takes a huge value. */
static bool could_overflow(const struct transfer *transfer)
{
    static bool has_seen_huge;
    uint64_t value;
    if (user_read(&value, transfer->head.iov_base) && value > UINT32_MAX)
        store_relaxed(&has_seen_huge, true);
    return load_relaxed(&has_seen_huge);
}

NOINLINE long pipe_transfer(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    enum fd_kind kind = operation->descriptor->facts.kind;
    if (kind == KIND_EVENTS && !transfer_is_reading(transfer) && !could_overflow(transfer))
        return call_kernel(operation->call);
    if (operation->descriptor->facts.is_nonblocking)
        return block(operation);
    operation->attempt = attempt;
    operation->block = block;
    return transfer_is_reading(transfer) ? operation_run(operation) : operation_complete(operation, advance);
}
