#include "shim/io/watch.h"

#include "shim/io/operation.h"
#include "shim/signal/signal.h"

enum { ON_STACK = 4 };

struct watches {
    struct watch *first, *end;
};

#define for_each_watch(watch, watches)                                                                       \
    for (struct watch *watch = (watches).first; watch < (watches).end; watch++)

static long ask(struct polling *polling)
{
    long result = timeout_ask(&polling->timeout);
    if (!result && polling->timeout.length && polling->restore)
        polling->restore(polling);
    return result;
}

/* Returns whether all are quiet. */
static bool look(struct watches watches)
{
    bool are_quiet = true;
    for_each_watch(watch, watches)
    {
        watch->seen = resource_readiness(&watch->descriptor->resource);
        are_quiet &= descriptor_is_quiet(watch->descriptor, watch->seen, watch->events);
    }
    return are_quiet;
}

/* Natively, closing an fd does not wake those who poll it. */
static bool is_only_closed(struct watches watches)
{
    bool has_orphan = false, is_ready = false;
    for_each_watch(watch, watches) has_orphan |= load_relaxed(&watch->descriptor->is_orphan);
    for_each_watch(watch, watches)
    {
        if (likely(!has_orphan) || is_ready)
            return false;
        is_ready = fd_poll(descriptor_begin_attempt(watch->descriptor), watch->events);
        descriptor_end_attempt(watch->descriptor);
    }
    return has_orphan && !is_ready;
}

/* Returns an enum wait_result, or MUST_BLOCK. Epoll refuses only files whose readiness never changes. */
static long await(struct watches watches, uint64_t deadline)
{
    bool done = false;
    long result = 0;
    struct watches watched = {watches.first, watches.first};
    for (; watched.end < watches.end && !result; watched.end++) {
        struct watch *watch = watched.end;
        struct resource *resource = &watch->descriptor->resource;
        resource_clear(resource, watch->seen, watch->events & (EPOLLIN | EPOLLOUT));
        long error = descriptor_is_watchable(watch->descriptor)
                         ? resource_watch(resource, &watch->waiter, watch->events, watch->seen, &done)
                         : MUST_BLOCK;
        if (error)
            watch->waiter = (struct resource_waiter){0};
        result = error && error != -EPERM ? MUST_BLOCK : 0;
    }
    if (!result)
        result = task_wait(&done, deadline, WAIT_POLL, watches.first < watches.end ? watches.first->fd : -1);
    for_each_watch(watch, watched) resource_unwatch(&watch->descriptor->resource, &watch->waiter);
    return result;
}

/* Servers mostly wait to read one connection of their own, and then the event is the kernel's answer. */
static bool is_witnessed_readable(struct watches watches)
{
    const struct watch *watch = watches.first;
    return watches.end == watch + 1 && !(watch->events & EPOLLOUT) &&
           (watch->waiter.witnessed & ~EPOLLOUT) == EPOLLIN &&
           (watch->seen & (READY_EVENTS | READY_SHUTDOWN) & ~EPOLLOUT) == EPOLLIN &&
           watch->descriptor->facts.kind == KIND_TCP && descriptor_is_sole(watch->descriptor) &&
           descriptor_has_one_user(watch->descriptor);
}

static long wait_for(struct polling *polling, struct watches watches, bool has_asked)
{
    struct thread *self = polling->timeout.call->self;
    bool is_quiet = look(watches) && !self->has_saved_mask && !load_relaxed(&self->pending);
    long result = is_quiet || (has_asked && watches.first == watches.end) ? 0 : ask(polling);
    while (!result) {
        long outcome = await(watches, timeout_deadline(&polling->timeout));
        if (!self->has_claim && (outcome == MUST_BLOCK || waits_in_kernel(self)))
            return MUST_BLOCK;
        if (outcome == WAIT_TIMED_OUT && !self->has_claim)
            return timeout_ask(&polling->timeout);
        look(watches);
        if (polling->answer_readable && is_witnessed_readable(watches) && polling->answer_readable(polling))
            return 1;
        if (self->has_claim || !is_only_closed(watches))
            result = ask(polling);
        if (!result && self->has_claim)
            return -EINTR;
    }
    return result;
}

static long hold_and_wait(struct polling *polling, bool has_asked)
{
    struct watch few[ON_STACK], *room = few;
    if (polling->most > ON_STACK) {
        char *scratch =
            thread_scratch(polling->timeout.call->self, polling->scratch_used + polling->most * sizeof *room);
        room = scratch ? (struct watch *)(scratch + polling->scratch_used) : NULL;
    }
    long count = room ? polling->list(polling, room) : -ENOMEM;
    struct watches held = {room, room};
    while (held.end - room < count && (held.end->descriptor = descriptor_acquire(held.end->fd)))
        held.end++;
    long result = held.end - room == count ? wait_for(polling, held, has_asked) : MUST_BLOCK;
    for_each_watch(watch, held) descriptor_release(watch->descriptor);
    return result;
}

long polling_run(struct polling *polling)
{
    struct timeout *timeout = &polling->timeout;
    struct thread *self = timeout->call->self;
    bool asks_first =
        !timeout->length || self->has_saved_mask || (polling->most > ON_STACK && !waits_in_kernel(self));
    long result = asks_first ? ask(polling) : 0;
    if (!result && !timeout->length && self->has_saved_mask && signal_interrupts(self)) {
        if (polling->restore)
            polling->restore(polling);
        return -EINTR;
    }
    if (!result && timeout->length)
        result = waits_in_kernel(self) ? MUST_BLOCK : hold_and_wait(polling, asks_first);
    if (result == MUST_BLOCK)
        result = timeout_block(timeout);
    timeout_write_back(timeout);
    if (!self->has_saved_mask)
        task_spend_budget();
    return result;
}
