/* The read and write families. */
#include "shim/io/transfer.h"

#include "shim/signal/signal.h"
#include "shim/thread/proc.h"
#include "shim/user.h"

#include <limits.h>

static bool next_buffer(struct transfer *transfer)
{
    if (!transfer->rest_count || !user_read(&transfer->head, transfer->rest))
        return false;
    transfer->rest++;
    transfer->rest_count--;
    return true;
}

bool transfer_take_buffers(struct transfer *transfer, long address, size_t size_or_count, bool is_vector)
{
    transfer->allowed = MOST_MOVED;
    transfer->head = (struct iovec){(void *)address, is_vector ? 0 : size_or_count};
    transfer->rest = (const struct iovec *)address;
    transfer->rest_count = is_vector && size_or_count <= IOV_MAX ? size_or_count : 0;
    transfer->message = (struct msghdr){
        .msg_iov = is_vector ? (struct iovec *)address : &transfer->head,
        .msg_iovlen = is_vector ? size_or_count : 1,
    };
    while (!transfer->head.iov_len && next_buffer(transfer)) {
    }
    return (ssize_t)transfer->head.iov_len > 0;
}

bool transfer_advance(struct transfer *transfer, size_t moved)
{
    if (moved >= transfer->allowed)
        return false;
    transfer->allowed -= moved;
    while (moved >= transfer->head.iov_len) {
        moved -= transfer->head.iov_len;
        if (!next_buffer(transfer))
            return false;
    }
    transfer->head = (struct iovec){(char *)transfer->head.iov_base + moved, transfer->head.iov_len - moved};
    bool is_at_boundary = !moved && transfer->rest_count;
    transfer->message.msg_iov = is_at_boundary ? (struct iovec *)transfer->rest - 1 : &transfer->head;
    transfer->message.msg_iovlen = is_at_boundary ? transfer->rest_count + 1 : 1;
    return true;
}

NOINLINE void transfer_note_blocked(struct transfer *transfer, long result)
{
    const struct call *call = transfer->operation.call;
    if (result > 0 && (size_t)result < transfer->head.iov_len &&
        (!call->was_kicked || signal_interrupts(call->self)))
        transfer->allowed = 0;
}

/* A call that does not block still tells the next poll what it has found, once the reactor watches the fd. */
static inline bool is_best_left(const struct descriptor *descriptor)
{
    enum fd_kind kind = load_relaxed(&descriptor->facts.kind);
    if (kind >= KIND_OTHER && kind <= KIND_ANONYMOUS)
        return true;
    return descriptor->facts.is_nonblocking && kind != KIND_TERMINAL &&
           (kind != KIND_TCP || !descriptor->resource.armed);
}

long transfer_with_descriptor(struct call *call, uint32_t event, long (*perform)(struct transfer *))
{
    struct descriptor *descriptor = descriptor_peek(call->arg[0]);
    if (waits_in_kernel(call->self) &&
        !(descriptor && descriptor->facts.kind == KIND_NAME && !call->self->has_own_fds))
        return call_kernel(call);
    if ((descriptor && is_best_left(descriptor)) || !(descriptor = descriptor_acquire(call->arg[0])))
        return call_as_it_is(call);
    struct transfer transfer;
    transfer.operation = (struct operation){.call = call, .descriptor = descriptor, .event = event};
    transfer.flags = 0;
    long result = perform(&transfer);
    /* Natively, a signal that another process sent before it wrote has been handled when the read returns. */
    if (thread_is_main(call->self) && event == EPOLLIN && descriptor->facts.kind != KIND_TCP &&
        !descriptor_is_sole(descriptor))
        router_catch_up();
    descriptor_release(descriptor);
    task_spend_budget_on(call->nr == SYS_accept || call->nr == SYS_accept4 ? 0 : GREATER(result, 0L));
    return result;
}

static long read_or_write(struct transfer *transfer)
{
    struct call *call = transfer->operation.call;
    const struct fd_facts *facts = &transfer->operation.descriptor->facts;
    bool is_plain = call->nr == SYS_read || call->nr == SYS_write;
    bool has_options =
        (call->nr == SYS_preadv2 || call->nr == SYS_pwritev2) && (call->arg[3] != -1 || (int)call->arg[5]);
    if (facts->kind == KIND_NAME && !transfer_is_reading(transfer))
        return proc_write_name(call, facts->tid);
    if (facts->kind < KIND_EVENTS || has_options ||
        !transfer_take_buffers(transfer, call->arg[1], call->arg[2], !is_plain))
        return call_kernel(call);
    if (facts->kind < KIND_DATAGRAM)
        return pipe_transfer(transfer);
    if (is_plain) {
        call->nr = transfer_is_reading(transfer) ? SYS_recvfrom : SYS_sendto;
        call->arg[4] = call->arg[5] = 0;
    } else {
        call->nr = transfer_is_reading(transfer) ? SYS_recvmsg : SYS_sendmsg;
        call->arg[1] = (long)&transfer->message;
    }
    return socket_transfer(transfer);
}

FLAT long on_read(struct call *call)
{
    return transfer_with_descriptor(call, EPOLLIN, read_or_write);
}

FLAT long on_write(struct call *call)
{
    return transfer_with_descriptor(call, EPOLLOUT, read_or_write);
}
