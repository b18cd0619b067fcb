/* Sending and receiving on sockets, with MSG_DONTWAIT. */
#include "shim/io/transfer.h"
#include "shim/seed.h"
#include "shim/user.h"

#include <limits.h>

/* These never wait, or wait in ways of their own. */
#define RARE_FLAGS (MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN | MSG_ZEROCOPY)

static long *flags_of(struct call *call)
{
    return &call->arg[call->nr == SYS_recvmsg || call->nr == SYS_sendmsg ? 2 : 3];
}

/* Another task's sendfile must not change the mode under it. */
static long leave_to_kernel(struct call *call)
{
    descriptor_share(call->arg[0]);
    return call_kernel(call);
}

long on_splice(struct call *call)
{
    descriptor_share(call->arg[2]);
    return leave_to_kernel(call);
}

static long block(struct operation *operation)
{
    descriptor_share(operation->call->arg[0]);
    *flags_of(operation->call) = transfer_of(operation)->flags;
    long result = call_slow(operation->call);
    transfer_note_blocked(transfer_of(operation), result);
    return result;
}

FLAT static long attempt(struct operation *operation)
{
    struct call *call = operation->call;
    if (unlikely(operation->has_progressed) && !operation_may_go_on(operation))
        return 0;
    *flags_of(call) = transfer_of(operation)->flags | MSG_DONTWAIT;
    return call_quick(call);
}

/* Nothing tells when the local receiver that a datagram names has room again. */
static long attempt_datagram(struct operation *operation)
{
    const struct call *call = operation->call;
    long result = attempt(operation), address = call->arg[4];
    sa_family_t family;
    if (result != -EAGAIN || operation->never_waits || operation->event == EPOLLIN)
        return result;
    if (call->nr != SYS_sendto && !user_read(&address, &((struct msghdr *)call->arg[1])->msg_name))
        return -EFAULT;
    return address && user_read(&family, address) && family == AF_UNIX ? MUST_BLOCK : result;
}

/* Only the first part carries an address or control data. */
static bool advance(struct operation *operation, long moved)
{
    struct transfer *transfer = transfer_of(operation);
    if (likely(!transfer_advance(transfer, moved)))
        return false;
    operation->may_park_first = false;
    if (!transfer_is_reading(transfer) && operation->descriptor->facts.kind == KIND_STREAM)
        operation->deadline = 0; /* AF_UNIX starts the timeout afresh for each buffer */
    operation->call->nr = transfer_is_reading(transfer) ? SYS_recvmsg : SYS_sendmsg;
    operation->call->arg[1] = (long)&transfer->message;
    transfer->flags |= transfer_is_reading(transfer) ? 0 : MSG_NOSIGNAL;
    return true;
}

/* The program's own recvmsg must keep its header, which the kernel writes to. */
static NOINLINE void shorten_by_seed(struct transfer *transfer)
{
    struct call *call = transfer->operation.call;
    if (call->nr == SYS_recvmsg && call->arg[1] != (long)&transfer->message)
        return;
    size_t size = seed_read_size(call, transfer->head.iov_len);
    if (size == transfer->head.iov_len)
        return;
    transfer->head.iov_len = size;
    transfer->message = (struct msghdr){.msg_iov = &transfer->head, .msg_iovlen = 1};
    if (call->nr == SYS_recvfrom)
        call->arg[2] = (long)size;
}

/* A short read has emptied a TCP socket, unless it met an urgent mark or the end. The reactor reports those,
 * except in gVisor, which has no net. */
static long receive_stream(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    struct descriptor *descriptor = operation->descriptor;
    bool is_plain_tcp =
        descriptor->facts.kind == KIND_TCP && !(transfer->flags & ~(MSG_DONTWAIT | MSG_WAITALL));
    operation->may_park_first = is_plain_tcp && descriptor->facts.has_read && !operation->never_waits &&
                                descriptor_is_sole(descriptor);
    if (transfer->flags & MSG_WAITALL && !operation->never_waits)
        return operation_complete(operation, advance);
    if (unlikely(runtime.seeded))
        shorten_by_seed(transfer);
    long result = operation_run(operation);
    if (result > 0 && is_plain_tcp) {
        descriptor->facts.has_read = true;
        if ((size_t)result < transfer->head.iov_len && state.has_net &&
            !(operation->seen & (EPOLLPRI | EPOLLRDHUP | EPOLLHUP | EPOLLERR)))
            resource_clear(&descriptor->resource, operation->seen, EPOLLIN);
    }
    if (result > 0) /* a peer that answers at once must not keep it running, request after request */
        task_review_turn();
    return result;
}

static void prepare(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    operation->attempt = operation->descriptor->facts.kind == KIND_DATAGRAM ? attempt_datagram : attempt;
    operation->block = block;
    operation->never_waits = transfer->flags & MSG_DONTWAIT || (operation->descriptor->facts.is_nonblocking &&
                                                                descriptor_is_sole(operation->descriptor));
}

static bool has_low_water(long fd)
{
    return socket_option((int)fd, SO_RCVLOWAT) > 1;
}

long socket_transfer(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    prepare(transfer);
    if (operation->descriptor->facts.kind == KIND_DATAGRAM)
        return operation_run(operation);
    if (!transfer_is_reading(transfer))
        return operation->never_waits ? operation_run(operation) : operation_complete(operation, advance);
    if (unlikely((descriptors.uses_low_water && has_low_water(operation->call->arg[0])) ||
                 (transfer->flags & MSG_WAITALL && transfer->flags & MSG_PEEK))) {
        *flags_of(operation->call) = transfer->flags;
        return leave_to_kernel(operation->call);
    }
    return receive_stream(transfer);
}

static bool advance_messages(struct operation *operation, long count)
{
    struct call *call = operation->call;
    call->arg[1] += count * (long)sizeof(struct mmsghdr);
    call->arg[2] -= count;
    operation->deadline = 0; /* each message has a timeout of its own */
    return call->arg[2] && !operation->never_waits && !(transfer_of(operation)->flags & MSG_WAITFORONE);
}

static NOINLINE long transfer_messages(struct transfer *transfer)
{
    struct call *call = transfer->operation.call;
    bool is_reading = transfer_is_reading(transfer);
    if ((is_reading && call->arg[4]) || transfer->operation.descriptor->facts.kind != KIND_DATAGRAM)
        return leave_to_kernel(call);
    call->arg[2] = is_reading ? (unsigned)call->arg[2] : LESSER((unsigned)call->arg[2], (unsigned)IOV_MAX);
    prepare(transfer);
    transfer->head.iov_len = 0;
    return operation_complete(&transfer->operation, advance_messages);
}

static long send_or_receive(struct transfer *transfer)
{
    struct operation *operation = &transfer->operation;
    struct call *call = operation->call;
    struct fd_facts *facts = &operation->descriptor->facts;
    transfer->flags = (int)*flags_of(call);
    if (unlikely(transfer->flags & MSG_OOB) && facts->kind == KIND_TCP) /* the mark may stay, unreported */
        facts->kind = KIND_STREAM;
    if (facts->kind < KIND_DATAGRAM || unlikely(transfer->flags & RARE_FLAGS))
        return leave_to_kernel(call);
    if (call->nr == SYS_recvmmsg || call->nr == SYS_sendmmsg)
        return transfer_messages(transfer);
    struct msghdr given = {.msg_iov = (void *)call->arg[1], .msg_iovlen = call->arg[2]};
    bool is_message = call->nr == SYS_recvmsg || call->nr == SYS_sendmsg;
    if ((is_message && !user_read(&given, call->arg[1])) ||
        (given.msg_controllen && transfer->flags & MSG_WAITALL))
        return leave_to_kernel(call);
    if (!transfer_take_buffers(transfer, (long)given.msg_iov, given.msg_iovlen, is_message) &&
        facts->kind != KIND_DATAGRAM)
        return leave_to_kernel(call);
    return socket_transfer(transfer);
}

/* Returns whether a message's control data passes fds. With `self`, they have just been received. */
static NOINLINE bool visit_passed_fds(long message_at, struct thread *self)
{
    struct msghdr message;
    struct cmsghdr header;
    bool any = false;
    if (!user_read(&message, message_at))
        return false;
    const char *control = message.msg_control;
    for (size_t at = 0; at + sizeof header <= message.msg_controllen && user_read(&header, control + at) &&
                        header.cmsg_len >= sizeof header && header.cmsg_len <= message.msg_controllen;
         at += CMSG_ALIGN(header.cmsg_len)) {
        if (header.cmsg_level != SOL_SOCKET || header.cmsg_type != SCM_RIGHTS)
            continue;
        any = true;
        int fd;
        for (size_t i = sizeof header;
             self && i + sizeof fd <= header.cmsg_len && user_read(&fd, control + at + i); i += sizeof fd)
            descriptor_opened(self, fd);
    }
    return any;
}

FLAT long on_receive(struct call *call)
{
    long number = call->nr, messages = call->arg[1];
    long result = transfer_with_descriptor(call, EPOLLIN, send_or_receive);
    long count = number == SYS_recvmmsg ? result : number == SYS_recvmsg && result >= 0;
    for (long i = 0; i < count; i++)
        visit_passed_fds(messages + i * (long)sizeof(struct mmsghdr), call->self);
    return result;
}

FLAT long on_send(struct call *call)
{
    size_t count = call->nr == SYS_sendmmsg ? LESSER((unsigned)call->arg[2], (unsigned)IOV_MAX)
                                            : call->nr == SYS_sendmsg;
    for (size_t i = 0; i < count; i++)
        if (unlikely(visit_passed_fds(call->arg[1] + (long)(i * sizeof(struct mmsghdr)), NULL)))
            descriptors_share_all();
    return transfer_with_descriptor(call, EPOLLOUT, send_or_receive);
}
