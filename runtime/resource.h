/* A resource is an fd that tasks wait on. Readiness is a hint: only the result of a call counts.
 *
 *     seen = resource_readiness(r);  try the call;  on EAGAIN:
 *     resource_clear(r, seen, EPOLLIN);  resource_wait(r, EPOLLIN, deadline);  and again. */
#pragma once

#include "runtime/sched.h"

#include <sys/epoll.h>

/* The readiness word: epoll's event bits, the shutdown bit, and a tick that every event advances. Only
 * EPOLLIN and EPOLLOUT are ever cleared; the others record that the event has happened. */
#define READY_EVENTS 0xffffULL
#define READY_SHUTDOWN (1ULL << 16)
#define READY_TICK (1ULL << 17)

struct resource_waiter {
    struct link link;
    struct task *task;
    bool *done;
    uint32_t events;
    /* What the kernel found ready at some moment of this wait, or 0. Only the worker that the wait began on
     * is sure to have asked the kernel afterwards. */
    uint32_t witnessed;
    const struct worker *worker;
    struct list *list; /* NULL once woken */
};

/* Its memory must keep its type, since an event may still name it after it is released. The generation then
 * tells that the event is stale. */
struct resource {
    void *reserved; /* for its allocator */
    uint64_t readiness;
    struct lock lock; /* for the lists and `armed` */
    int fd;
    uint32_t armed; /* the events registered with epoll */
    uint16_t generation;
    uint8_t unheeded; /* events since the last wait began that woke nobody */
    /* An event wakes every watcher, but only the first reader and the first writer, who pass it on. */
    struct list watchers, readers, writers;
};

void resource_init(struct resource *resource, int fd);

/* Takes it out of the epoll set; call before closing its fd. Waiters are woken, and waits end at once. */
void resource_shut_down(struct resource *resource);

/* Takes it out of the epoll set, and wakes its waiters to register it afresh, under this number. */
void resource_move(struct resource *resource, int fd);

static inline uint64_t resource_readiness(const struct resource *resource)
{
    return load_ordered(&resource->readiness);
}

static inline bool readiness_moved(uint64_t seen, uint64_t now)
{
    return (seen ^ now) >= READY_SHUTDOWN;
}

/* Clears `events`, unless an event has come since `seen` was read. */
void resource_clear(struct resource *resource, uint64_t seen, uint32_t events);

/* Each waiter is on a stack of its own, so reaching it takes a walk of the page tables. Walks that begin
 * together overlap. */
static inline void resource_prefetch_waiters(const struct resource *resource)
{
    const char *waiter = (const char *)load_relaxed(&resource->readers.first);
    waiter = waiter ? waiter : (const char *)load_relaxed(&resource->watchers.first);
    if (waiter) {
        __builtin_prefetch(waiter, 1);
        __builtin_prefetch(waiter + PAGE_BYTES); /* most likely its TLS block */
    }
}

/* Records events and wakes their waiters. */
void resource_signal(struct resource *resource, uint32_t events);

/* Waits until EPOLLIN or EPOLLOUT is set. Returns an enum wait_result, or epoll's error. Whoever has waited
 * calls resource_pass_on when its call is over. */
long resource_wait(struct resource *resource, uint32_t event, uint64_t deadline);
void resource_pass_on(struct resource *resource, uint32_t event);

/* Has *done set at the next of these events, or now if any event has come since `seen`. Returns 0, after
 * which resource_unwatch must be called, or epoll's error. */
long resource_watch(struct resource *resource, struct resource_waiter *waiter, uint32_t events, uint64_t seen,
                    bool *done);
void resource_unwatch(struct resource *resource, struct resource_waiter *waiter);
