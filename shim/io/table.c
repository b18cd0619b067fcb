/* The calls that make, copy and close fds. */
#include "shim/io/descriptor.h"
#include "shim/thread/bind.h"
#include "shim/user.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* SOCK_NONBLOCK and the like all equal O_NONBLOCK. */
static struct fd_facts facts_of_new(enum fd_kind kind, long flags)
{
    return (struct fd_facts){
        .epoch = load_ordered(&descriptors.epoch),
        .kind = kind,
        .is_nonblocking = flags & O_NONBLOCK,
        .known_timeouts = 3,
        .timeouts = {NEVER, NEVER},
    };
}

static long make_one(struct call *call, struct fd_facts facts)
{
    long fd = call_quick(call);
    if (fd >= 0)
        descriptor_created(call->self, (int)fd, facts);
    return fd;
}

static struct fd_facts facts_of_socket(const long *arg)
{
    return facts_of_new(kind_of_socket((int)arg[0], (int)arg[1], (int)arg[2]), arg[1]);
}

long on_socket(struct call *call)
{
    return make_one(call, facts_of_socket(call->arg));
}

long on_counter(struct call *call)
{
    return make_one(call, facts_of_new(KIND_EVENTS, call->nr == SYS_eventfd ? 0 : call->arg[1]));
}

long on_epoll_create(struct call *call)
{
    return make_one(call, facts_of_new(KIND_ANONYMOUS, 0));
}

long on_pair(struct call *call)
{
    bool is_pipe = call->nr != SYS_socketpair;
    struct fd_facts facts = is_pipe ? facts_of_new(KIND_PIPE, call->nr == SYS_pipe2 ? call->arg[1] : 0)
                                    : facts_of_socket(call->arg);
    int fds[2];
    long error = call_quick(call);
    if (!error && user_read(&fds, call->arg[is_pipe ? 0 : 3])) {
        descriptor_created(call->self, fds[0], facts);
        descriptor_created(call->self, fds[1], facts);
    }
    return error;
}

long on_dup(struct call *call)
{
    descriptor_share(call->arg[0]);
    return make_one(call, (struct fd_facts){0});
}

long on_dup2(struct call *call)
{
    int target = (int)call->arg[1];
    if (call->self->has_own_fds || target == (int)call->arg[0])
        return call_kernel(call);
    if (is_hidden(target) && !hidden_vacate(target))
        return -EMFILE;
    descriptor_share(call->arg[0]);
    descriptor_closing(target);
    long result = call_quick(call);
    if (result >= 0)
        descriptor_opened(call->self, target);
    return result;
}

/* It is never cut short: natively the fd has gone whatever the result. */
long on_close(struct call *call)
{
    int fd = (int)call->arg[0];
    if (call->self->has_own_fds)
        return call_quick(call);
    descriptor_closing(fd);
    long result = call_quick(call);
    descriptor_closed(fd);
    return result;
}

static long close_around_hidden(unsigned first, unsigned last)
{
    long error = 0;
    hidden_lock();
    for (unsigned fd = GREATER(first, hidden.lowest); fd <= LESSER(last, hidden.highest) && !error; fd++) {
        if (!is_hidden(fd))
            continue;
        error = first < fd ? sys(close_range, first, fd - 1, 0) : 0;
        first = fd + 1;
    }
    if (!error && first <= last)
        error = sys(close_range, first, last, 0);
    hidden_unlock();
    return error;
}

long on_close_range(struct call *call)
{
    struct thread *self = call->self;
    unsigned first = call->arg[0], last = call->arg[1], flags = call->arg[2];
    if (first > last || flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) || self->has_own_fds)
        return call_quick(call);
    if (flags & CLOSE_RANGE_UNSHARE && !thread_is_alone()) {
        struct call unshare = {.nr = SYS_unshare, .arg = {CLONE_FILES}, .frame = call->frame, .self = self};
        long error = on_unshare(&unshare);
        return error ? error : call_quick(call);
    }
    if (flags & CLOSE_RANGE_CLOEXEC)
        return sys(close_range, first, last, CLOSE_RANGE_CLOEXEC);
    for (unsigned fd = first; fd <= last && fd < load_relaxed(&descriptors.limit); fd++)
        descriptor_closing((int)fd);
    long error = close_around_hidden(first, last);
    for (unsigned fd = first; fd <= last && fd < load_relaxed(&descriptors.limit); fd++)
        descriptor_closed((int)fd);
    return error;
}

/* Hiding an fd may raise the limit on open files for a moment. */
long on_limit(struct call *call)
{
    if ((unsigned)call->arg[call->nr == SYS_prlimit64] != RLIMIT_NOFILE)
        return call_quick(call);
    hidden_lock();
    long error = call_quick(call);
    hidden_unlock();
    return error;
}
