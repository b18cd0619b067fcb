/* The calls that change how an fd behaves, and file locks. */
#include "shim/io/descriptor.h"
#include "shim/signal/signal.h"
#include "shim/thread/bind.h"
#include "shim/user.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/file.h>
#include <sys/ioctl.h>

/* A confined task may not classify an fd, so all that was known of any is doubted instead. */
static struct descriptor *lock_mode(const struct call *call)
{
    if (call->self->has_own_fds || !descriptor_peek(call->arg[0]))
        return NULL;
    struct descriptor *descriptor = carrier_self()->restricted ? NULL : descriptor_acquire(call->arg[0]);
    if (descriptor)
        lock_acquire(&descriptor->mode_lock);
    else
        descriptors_share_all();
    return descriptor;
}

static void unlock_mode(struct descriptor *descriptor)
{
    if (descriptor) {
        lock_release(&descriptor->mode_lock);
        descriptor_release(descriptor);
    }
}

static long access_mode(struct call *call, bool sets, bool is_nonblocking)
{
    struct descriptor *descriptor = lock_mode(call);
    long result = call_quick(call);
    if (descriptor && result >= 0)
        descriptor->facts.is_nonblocking = sets ? is_nonblocking : result & O_NONBLOCK;
    unlock_mode(descriptor);
    return result;
}

/* Most locks are free, and are had without giving up the worker. */
static long lock_file(struct call *call, long without_waiting)
{
    if (waits_in_kernel(call->self))
        return call_kernel(call);
    long given = call->arg[1];
    call->arg[1] = without_waiting;
    long result = call_kernel(call);
    call->arg[1] = given;
    return result == -EAGAIN || result == -EACCES ? call_slow(call) : result;
}

long on_flock(struct call *call)
{
    return call->arg[1] & LOCK_NB ? call_kernel(call) : lock_file(call, call->arg[1] | LOCK_NB);
}

static long set_owner(struct call *call)
{
    struct f_owner_ex owner;
    if (user_read(&owner, call->arg[2]) && owner.type == F_OWNER_TID) {
        long tid = thread_bind_for_signals(owner.pid, ROUTED);
        if (tid == -EAGAIN)
            return -ENOMEM;
        owner.pid = (int)tid;
        call->arg[2] = (long)&owner;
    }
    return call_quick(call);
}

static long get_owner(struct call *call)
{
    struct f_owner_ex owner;
    long error = call_quick(call);
    struct thread *thread = !error && user_read(&owner, call->arg[2]) ? thread_find_locked(owner.pid) : NULL;
    if (thread) {
        owner.pid = thread->task.tid;
        lock_release(&thread->task.lock);
        user_write(call->arg[2], &owner);
    }
    return error;
}

long on_fcntl(struct call *call)
{
    switch ((int)call->arg[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        if ((unsigned)call->arg[2] >= hidden.alarm && (unsigned)call->arg[2] <= hidden.highest &&
            !waits_in_kernel(call->self))
            hidden_make_room((int)call->arg[2]);
        return on_dup(call);
    case F_GETFL:
    case F_SETFL:
        return access_mode(call, (int)call->arg[1] == F_SETFL, call->arg[2] & O_NONBLOCK);
    case F_SETLKW:
        return lock_file(call, F_SETLK);
    case F_OFD_SETLKW:
        return lock_file(call, F_OFD_SETLK);
    case F_SETOWN_EX:
        return set_owner(call);
    case F_GETOWN_EX:
        return get_owner(call);
    default:
        return call_quick(call);
    }
}

/* The terminal driver refuses or stops a background process that makes one of these. */
static bool changes_terminal(unsigned request)
{
    enum { NUMBER = 0xffff, SET_2 = 0x542b, SET_AFTER_FLUSH_2 = 0x542d };
    request &= NUMBER;
    return (request > TCGETS && request <= TCFLSH && request != TCGETA) || request == TIOCSPGRP ||
           request == TIOCSETD || (request >= TCSBRKP && request <= TIOCCBRK) ||
           (request >= SET_2 && request <= SET_AFTER_FLUSH_2);
}

long on_ioctl(struct call *call)
{
    int on;
    if ((unsigned)call->arg[1] == FIONBIO && user_read(&on, call->arg[2]))
        return access_mode(call, true, on);
    return changes_terminal(call->arg[1]) && !carrier_self()->restricted ? call_with_job_control(call)
                                                                         : call_kernel(call);
}

/* gVisor's epoll says nothing of a listener that is shut down, though a blocked accept returns. */
long on_shutdown(struct call *call)
{
    struct descriptor *descriptor = lock_mode(call);
    long error = call_quick(call);
    if (descriptor && !error) {
        descriptor->facts.was_shut_down = true;
        if ((int)call->arg[1] != SHUT_WR && load_relaxed(&descriptor->resource.armed))
            resource_signal(&descriptor->resource, EPOLLRDHUP);
    }
    unlock_mode(descriptor);
    return error;
}

long on_setsockopt(struct call *call)
{
    int level = (int)call->arg[1], name = (int)call->arg[2], value;
    if (level == SOL_SOCKET && name == SO_RCVLOWAT && user_read(&value, call->arg[3]) && value != 1 && value)
        store_ordered(&descriptors.uses_low_water, true);
    bool is_timeout = level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO ||
                                              name == SO_RCVTIMEO_NEW || name == SO_SNDTIMEO_NEW);
    bool changes_protocol = level == IPPROTO_TCP && (name == TCP_ULP || name == TCP_FASTOPEN_CONNECT);
    if (!is_timeout && !changes_protocol)
        return call_quick(call);
    long seconds; /* below 0 they mean no wait at all, and read back as no limit */
    bool is_rare = changes_protocol || (user_read(&seconds, call->arg[3]) && seconds < 0);
    struct descriptor *descriptor = lock_mode(call);
    long error = call_quick(call);
    if (descriptor && !error) {
        descriptor->facts.known_timeouts = 0;
        descriptor->facts.kind = is_rare ? KIND_OTHER : descriptor->facts.kind;
    }
    unlock_mode(descriptor);
    return error;
}
