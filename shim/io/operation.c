#include "shim/io/operation.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>

static uint64_t socket_timeout(int fd, bool is_sending)
{
    struct timeval value = {0};
    sys(getsockopt, fd, SOL_SOCKET, is_sending ? SO_SNDTIMEO : SO_RCVTIMEO, &value,
        &(socklen_t){sizeof value});
    uint64_t timeout = time_from_timespec((struct timespec){value.tv_sec, value.tv_usec * (long)MICROSECOND});
    return timeout ? timeout : NEVER;
}

static NOINLINE void refresh_facts(struct descriptor *descriptor, bool is_sending)
{
    struct fd_facts *facts = &descriptor->facts;
    int fd = descriptor_begin_attempt(descriptor);
    if (!descriptor_is_sole(descriptor))
        facts->is_nonblocking = sys(fcntl, fd, F_GETFL) & O_NONBLOCK;
    lock_acquire(&descriptor->mode_lock);
    facts->timeouts[is_sending] = facts->kind >= KIND_DATAGRAM ? socket_timeout(fd, is_sending) : NEVER;
    store_release(&facts->known_timeouts, facts->known_timeouts | 1 << is_sending);
    lock_release(&descriptor->mode_lock);
    descriptor_end_attempt(descriptor);
}

/* Returns whether the call may wait. */
static inline bool find_deadline(struct operation *operation)
{
    struct descriptor *descriptor = operation->descriptor;
    bool is_sending = operation->event == EPOLLOUT;
    if (operation->never_waits || operation->deadline)
        return !operation->never_waits;
    if (unlikely(!descriptor_is_sole(descriptor) ||
                 !(load_acquire(&descriptor->facts.known_timeouts) & 1 << is_sending)))
        refresh_facts(descriptor, is_sending);
    uint64_t timeout = descriptor->facts.timeouts[is_sending];
    operation->deadline = timeout == NEVER ? NEVER : LESSER(time_add(clock_now(), timeout), NEVER - 1);
    return !descriptor->facts.is_nonblocking;
}

/* After a hang-up, some sockets refuse a call that must not block, and yet end one that may. */
static inline long attempt(struct operation *operation)
{
    uint32_t endings = EPOLLHUP | (operation->event == EPOLLIN ? EPOLLRDHUP : 0);
    int fd = descriptor_begin_attempt(operation->descriptor);
    operation->call->arg[0] = fd;
    long result = operation->attempt(operation);
    if (unlikely(operation->seen & endings) && result == -EAGAIN && fd_poll(fd, endings) & endings)
        result = MUST_BLOCK;
    descriptor_end_attempt(operation->descriptor);
    return result;
}

static NOINLINE long block(struct operation *operation)
{
    if (carrier_self()->restricted && !operation->has_progressed)
        return RESTART_ALWAYS; /* in the program's own form, which its filter allows */
    fetch_add(&operation->descriptor->blocked, 1);
    operation->call->arg[0] = load_ordered(&operation->descriptor->resource.fd);
    long result = operation->block ? operation->block(operation) : call_slow(operation->call);
    fetch_sub(&operation->descriptor->blocked, 1);
    return result;
}

/* Returns what the call gives if one more attempt fails, or 0 to go on. */
static inline long await(struct operation *operation)
{
    struct thread *self = operation->call->self;
    if (waits_in_kernel(self) || !descriptor_is_watchable(operation->descriptor))
        return MUST_BLOCK;
    long outcome = resource_wait(&operation->descriptor->resource, operation->event, operation->deadline);
    if (unlikely(self->has_claim))
        return operation->deadline == NEVER ? RESTART_IF_ASKED : -EINTR;
    if (unlikely(outcome < 0 || carrier_self()->restricted))
        return MUST_BLOCK;
    return outcome == WAIT_TIMED_OUT ? -EAGAIN : 0;
}

long operation_run(struct operation *operation)
{
    struct resource *resource = &operation->descriptor->resource;
    long result = -EAGAIN, ending = 0;
    bool has_waited = false;
    operation->seen = resource_readiness(resource);
    if (!operation->may_park_first ||
        !descriptor_is_quiet(operation->descriptor, operation->seen, operation->event))
        result = attempt(operation);
    while (result == -EAGAIN && !ending) {
        resource_clear(resource, operation->seen, operation->event);
        if (!find_deadline(operation))
            break;
        ending = await(operation);
        has_waited = true;
        operation->seen = resource_readiness(resource);
        if (likely(ending != MUST_BLOCK))
            result = attempt(operation);
    }
    if (has_waited)
        resource_pass_on(resource, operation->event);
    result = result == -EAGAIN && ending ? ending : result;
    return unlikely(result == MUST_BLOCK) ? block(operation) : result;
}

long operation_complete(struct operation *operation, bool (*advance)(struct operation *, long result))
{
    for (long total = 0;; operation->has_progressed = true) {
        long result = operation_run(operation);
        if (result <= 0)
            return total ? total : result;
        total += result;
        if (!advance(operation, result) || operation->call->self->has_claim)
            return total;
    }
}

NOINLINE bool operation_may_go_on(const struct operation *operation)
{
    enum fd_kind kind = operation->descriptor->facts.kind;
    int fd = (int)operation->call->arg[0], queued = 0;
    if (kind == KIND_STREAM || (kind == KIND_DATAGRAM && operation->event == EPOLLOUT))
        return true;
    unsigned events = fd_poll(fd, operation->event), failure = EPOLLERR | (kind == KIND_TCP ? EPOLLHUP : 0);
    if ((events & failure) != failure)
        return true;
    return kind == KIND_TCP && operation->event == EPOLLIN && !sys(ioctl, fd, FIONREAD, &queued) && queued;
}

long operation_begin_nonblocking(const struct operation *operation)
{
    lock_acquire(&operation->descriptor->mode_lock);
    if (!descriptor_is_sole(operation->descriptor)) {
        lock_release(&operation->descriptor->mode_lock);
        return MUST_BLOCK;
    }
    long mode = sys(fcntl, operation->call->arg[0], F_GETFL);
    sys(fcntl, operation->call->arg[0], F_SETFL, mode | O_NONBLOCK);
    return mode;
}

void operation_end_nonblocking(const struct operation *operation, long mode)
{
    sys(fcntl, operation->call->arg[0], F_SETFL, mode);
    lock_release(&operation->descriptor->mode_lock);
}
