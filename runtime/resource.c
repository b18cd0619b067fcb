#include "runtime/resource.h"

#include "runtime/reactor.h"

enum { WAKE_BATCH = 16, FAILURES = EPOLLERR | EPOLLHUP };

void resource_init(struct resource *resource, int fd)
{
    resource->fd = fd;
    resource->armed = 0;
    store_release(&resource->readiness, EPOLLIN | EPOLLOUT);
}

void resource_clear(struct resource *resource, uint64_t seen, uint32_t events)
{
    uint64_t now = resource_readiness(resource);
    while ((now & events) && !readiness_moved(seen, now) &&
           !compare_swap(&resource->readiness, &now, now & ~(uint64_t)events)) {
    }
}

/* Call with the lock held. The waiter may be gone as soon as `*done` is set. */
static struct task *release(struct resource_waiter *waiter)
{
    struct task *task = waiter->task;
    bool *done = waiter->done;
    list_remove(waiter->list, &waiter->link);
    store_release(done, true);
    store_release(&waiter->list, NULL);
    return task;
}

static size_t release_first(struct list *list, struct task **batch)
{
    if (list_is_empty(list))
        return 0;
    *batch = release(container_of(list->first, struct resource_waiter, link));
    return 1;
}

/* Call with the lock held. An fd whose task is busy would wake a worker for nothing, again and again. The
 * next wait asks for its events anew. */
static void note_unheeded(struct resource *resource)
{
    enum { MUTE_AT = 3, MUTED = EPOLLERR };
    if (++resource->unheeded == MUTE_AT && resource->armed && list_is_empty(&resource->watchers) &&
        list_is_empty(&resource->readers) && list_is_empty(&resource->writers))
        reactor_arm(resource, MUTED);
}

static NOINLINE void wake_waiters(struct resource *resource, uint32_t events, bool watchers_too)
{
    for (size_t count = WAKE_BATCH; count == WAKE_BATCH;) {
        struct task *batch[WAKE_BATCH];
        lock_acquire(&resource->lock);
        count = events & EPOLLIN ? release_first(&resource->readers, batch) : 0;
        count += events & EPOLLOUT ? release_first(&resource->writers, batch + count) : 0;
        list_for_each (link, &resource->watchers) {
            struct resource_waiter *waiter = container_of(link, struct resource_waiter, link);
            if (!watchers_too || count == WAKE_BATCH)
                break;
            if (!((waiter->events | FAILURES) & events))
                continue;
            if (!task_self() && waiter->worker == carrier_self()->worker)
                waiter->witnessed = events;
            batch[count++] = release(waiter);
        }
        if (unlikely(!count) && !task_self())
            note_unheeded(resource);
        lock_release(&resource->lock);
        for (size_t i = 0; i < count; i++)
            task_wake_later(batch[i]);
    }
}

void resource_signal(struct resource *resource, uint32_t events)
{
    if (events & FAILURES)
        events |= EPOLLIN | EPOLLOUT;
    if (events & EPOLLRDHUP)
        events |= EPOLLIN;
    uint64_t now = load_relaxed(&resource->readiness);
    while (!compare_swap(&resource->readiness, &now, (now + READY_TICK) | (events & READY_EVENTS))) {
    }
    wake_waiters(resource, events, true);
}

void resource_pass_on(struct resource *resource, uint32_t event)
{
    if (!list_is_empty(event == EPOLLIN ? &resource->readers : &resource->writers) &&
        (resource_readiness(resource) & event))
        wake_waiters(resource, event, false);
}

/* Call with the lock held. A reader or writer passes an event on only while the readiness lasts, and after a
 * disarming no later event would reach the rest. */
static void turn_into_watchers(struct resource *resource, struct list *list)
{
    list_for_each (link, list) {
        list_remove(list, link);
        list_append(&resource->watchers, link);
        store_relaxed(&container_of(link, struct resource_waiter, link)->list, &resource->watchers);
    }
}

static void disarm(struct resource *resource, int next_fd)
{
    lock_acquire(&resource->lock);
    if (resource->armed)
        reactor_remove(resource);
    resource->armed = 0;
    store_relaxed(&resource->generation, resource->generation + 1);
    store_ordered(&resource->fd, next_fd);
    turn_into_watchers(resource, &resource->readers);
    turn_into_watchers(resource, &resource->writers);
    bool awaited = resource->watchers.first;
    uint64_t now = load_relaxed(&resource->readiness), closed = next_fd < 0 ? READY_SHUTDOWN : 0;
    while (!compare_swap(&resource->readiness, &now, (now + READY_TICK) | EPOLLIN | EPOLLOUT | closed)) {
    }
    lock_release(&resource->lock);
    if (awaited)
        wake_waiters(resource, READY_EVENTS, true);
}

void resource_shut_down(struct resource *resource)
{
    disarm(resource, -1);
}

void resource_move(struct resource *resource, int fd)
{
    disarm(resource, fd);
}

/* Registering reports whatever is ready already, so nothing is missed from before it. */
static long enlist(struct resource *resource, struct list *list, struct resource_waiter *waiter,
                   uint32_t events, bool *done)
{
    *waiter = (struct resource_waiter){.task = task_self(),
                                       .done = done,
                                       .events = events,
                                       .worker = load_relaxed(&carrier_self()->worker),
                                       .list = list};
    uint32_t wanted = events | FAILURES | (events & EPOLLIN ? EPOLLRDHUP | EPOLLPRI : 0);
    lock_acquire(&resource->lock);
    long error = wanted & ~resource->armed ? reactor_arm(resource, wanted | resource->armed) : 0;
    if (!error)
        list_append(list, &waiter->link);
    resource->unheeded = 0;
    lock_release(&resource->lock);
    return error;
}

void resource_unwatch(struct resource *resource, struct resource_waiter *waiter)
{
    if (!load_acquire(&waiter->list))
        return;
    lock_acquire(&resource->lock);
    if (waiter->list)
        list_remove(waiter->list, &waiter->link);
    lock_release(&resource->lock);
}

/* The second check: an event changes the word before it takes the lock. So it either finds this waiter in the
 * list, or took the lock earlier, and then its change shows here. */
long resource_watch(struct resource *resource, struct resource_waiter *waiter, uint32_t events, uint64_t seen,
                    bool *done)
{
    long error = enlist(resource, &resource->watchers, waiter, events, done);
    if (!error && readiness_moved(seen, resource_readiness(resource)))
        store_relaxed(done, true);
    return error;
}

long resource_wait(struct resource *resource, uint32_t event, uint64_t deadline)
{
    struct resource_waiter waiter;
    bool done = false, reading = event == EPOLLIN;
    long result = enlist(resource, reading ? &resource->readers : &resource->writers, &waiter, event, &done);
    if (result)
        return result;
    if (!(resource_readiness(resource) & (event | READY_SHUTDOWN)))
        result = task_wait(&done, deadline, reading ? WAIT_READ : WAIT_WRITE, load_relaxed(&resource->fd));
    resource_unwatch(resource, &waiter);
    return result;
}
