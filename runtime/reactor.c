#include "runtime/reactor.h"

#include <poll.h>

/* An event's data is its resource's address, with the generation in the bits that addresses leave free. */
enum { GENERATION_SHIFT = 48, TOKEN = 0 };

static struct {
    int epoll_fd, token_fd;
    bool renumbering;
    bool has_fine_wait;
} reactor OWN_LINE;

/* An fd's number may change only while no carrier is between reading it and using it. */
static void begin_use(struct carrier *carrier)
{
    for (unsigned turns = 0;; back_off(&turns)) {
        if (load_relaxed(&reactor.renumbering))
            continue;
        store_ordered(&carrier->in_reactor, true);
        if (likely(!load_ordered(&reactor.renumbering)))
            return;
        store_release(&carrier->in_reactor, false);
    }
}

static void end_use(struct carrier *carrier)
{
    store_release(&carrier->in_reactor, false);
}

/* The eventfd is never read: every write is a new edge, and its counter outlasts the machine. */
static void write_token(void)
{
    uint64_t one = 1;
    sys(write, reactor.token_fd, &one, sizeof one);
}

void reactor_renumber(int from, int to)
{
    store_ordered(&reactor.renumbering, true);
    for_each_carrier (carrier)
        for (unsigned turns = 0; load_ordered(&carrier->in_reactor); back_off(&turns))
            write_token();
    *(reactor.epoll_fd == from ? &reactor.epoll_fd : &reactor.token_fd) = to;
    store_ordered(&reactor.renumbering, false);
}

void reactor_send_token(void)
{
    struct carrier *carrier = carrier_self();
    begin_use(carrier);
    write_token();
    end_use(carrier);
}

long reactor_init(int epoll_fd, int token_fd)
{
    struct epoll_event event;
    struct timespec at_once = {0};
    reactor = (typeof(reactor)){
        .epoll_fd = epoll_fd,
        .token_fd = token_fd,
        .has_fine_wait = sys(epoll_pwait2, epoll_fd, &event, 1, &at_once) == 0,
    };
    event = (struct epoll_event){.events = EPOLLIN | EPOLLET, .data.u64 = TOKEN};
    return sys(epoll_ctl, epoll_fd, EPOLL_CTL_ADD, token_fd, &event);
}

static long control(int operation, struct resource *resource, uint32_t events)
{
    struct epoll_event event = {
        .events = events | EPOLLET,
        .data.u64 = (uintptr_t)resource | (uint64_t)resource->generation << GENERATION_SHIFT,
    };
    struct carrier *carrier = carrier_self();
    begin_use(carrier);
    long error = sys(epoll_ctl, reactor.epoll_fd, operation, resource->fd, &event);
    end_use(carrier);
    return error;
}

NOINLINE long reactor_arm(struct resource *resource, uint32_t events)
{
    long error = control(resource->armed ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, resource, events);
    if (error == -EEXIST)
        error = control(EPOLL_CTL_MOD, resource, events);
    if (!error)
        resource->armed = events;
    return error;
}

void reactor_remove(struct resource *resource)
{
    if (!carrier_self()->restricted) /* otherwise its events are merely stale */
        control(EPOLL_CTL_DEL, resource, 0);
}

static long wait_for_events(struct epoll_event *events, uint32_t most, uint64_t timeout)
{
    if (timeout == 0 || timeout == NEVER)
        return sys(epoll_wait, reactor.epoll_fd, events, most, timeout ? -1 : 0);
    struct timespec limit = time_to_timespec(timeout);
    if (reactor.has_fine_wait)
        return sys(epoll_pwait2, reactor.epoll_fd, events, most, &limit);
    /* Before Linux 5.11, epoll counts in milliseconds. ppoll sees to the last one. */
    if (timeout >= MILLISECOND)
        return sys(epoll_wait, reactor.epoll_fd, events, most,
                   LESSER(timeout / MILLISECOND, (uint64_t)INT32_MAX));
    struct pollfd set = {.fd = reactor.epoll_fd, .events = POLLIN};
    return sys(ppoll, &set, 1, &limit) > 0 ? sys(epoll_wait, reactor.epoll_fd, events, most, 0) : 0;
}

void reactor_poll(struct reactor_batch *batch, uint32_t most, uint64_t timeout)
{
    struct carrier *carrier = carrier_self();
    begin_use(carrier);
    long count = wait_for_events(batch->events, LESSER(most, (uint32_t)RING_SLOTS), timeout);
    end_use(carrier);
    batch->count = (int)GREATER(count, 0);
}

static struct resource *resource_of(const struct epoll_event *event)
{
    return (struct resource *)(uintptr_t)(event->data.u64 & ((1ULL << GENERATION_SHIFT) - 1));
}

bool reactor_dispatch(const struct reactor_batch *batch)
{
    bool token = false;
    for (int i = 0; i < batch->count; i++)
        __builtin_prefetch(resource_of(&batch->events[i]), 1);
    for (int i = 0; i < batch->count; i++)
        if (resource_of(&batch->events[i]))
            resource_prefetch_waiters(resource_of(&batch->events[i]));
    for (int i = 0; i < batch->count; i++) {
        const struct epoll_event *event = &batch->events[i];
        struct resource *resource = resource_of(event);
        if (!resource)
            token = true;
        else if (load_relaxed(&resource->generation) == event->data.u64 >> GENERATION_SHIFT)
            resource_signal(resource, event->events);
    }
    return token;
}
