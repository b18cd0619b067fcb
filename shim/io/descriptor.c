#include "shim/io/descriptor.h"

#include "runtime/memory.h"

/* In `users`, above the count. The table's own hold; and the mark of the only user, who is rewriting it. */
enum { IN_TABLE = 1 << 29, RENEWING = 1 << 30 };

/* A call that takes longer has entered the kernel, which then holds the file itself. */
#define LONGEST_ATTEMPT (100 * MILLISECOND)
#define LONGEST_ENTRY (2 * MILLISECOND)

struct descriptors descriptors OWN_LINE;

static struct {
    struct lock lock;
    struct slab slab;
} store OWN_LINE;

bool descriptors_init(void)
{
    store = (typeof(store)){0};
    descriptors = (struct descriptors){
        .chunks = memory_take(DESCRIPTOR_LIMIT / DESCRIPTOR_CHUNK * sizeof *descriptors.chunks),
        .epoch = 1,
        .table_size = hidden.first_table_size,
    };
    descriptors.unwatchable_sets = sets_may_hold_files();
    return descriptors.chunks;
}

void descriptors_reach(unsigned fd)
{
    for (uint32_t size = load_relaxed(&descriptors.table_size); size <= fd;
         size = load_relaxed(&descriptors.table_size))
        compare_swap(&descriptors.table_size, &size, 2 * size);
}

NOINLINE void descriptor_share(long fd)
{
    struct descriptor *descriptor = descriptor_peek(fd);
    if (!descriptor)
        return;
    lock_acquire(&descriptor->mode_lock);
    store_ordered(&descriptor->facts.epoch, 0);
    lock_release(&descriptor->mode_lock);
}

void descriptors_share_all(void)
{
    fetch_add(&descriptors.epoch, 1);
}

static struct descriptor **entry_for(unsigned fd)
{
    if (fd >= DESCRIPTOR_LIMIT)
        return NULL;
    struct descriptor ***chunk = &descriptors.chunks[fd / DESCRIPTOR_CHUNK];
    if (!load_acquire(chunk)) {
        lock_acquire(&store.lock);
        if (!*chunk)
            store_release(chunk, memory_take(DESCRIPTOR_CHUNK * sizeof(struct descriptor *)));
        store_relaxed(&descriptors.limit, GREATER(descriptors.limit, ROUND_UP(fd + 1, DESCRIPTOR_CHUNK)));
        lock_release(&store.lock);
    }
    return *chunk ? &(*chunk)[fd % DESCRIPTOR_CHUNK] : NULL;
}

static NOINLINE void destroy(struct descriptor *descriptor)
{
    hidden_lock();
    int fd = descriptor->resource.fd;
    resource_shut_down(&descriptor->resource);
    if (descriptor->is_orphan) {
        store_relaxed(entry_for(fd), NULL);
        hidden_close(fd);
    }
    hidden_unlock();
    slab_give(&store.slab, descriptor);
}

void descriptor_release(struct descriptor *descriptor)
{
    if (unlikely(fetch_sub(&descriptor->users, 1) == 1))
        destroy(descriptor);
}

bool descriptor_has_one_user(const struct descriptor *descriptor)
{
    return load_relaxed(&descriptor->users) == IN_TABLE + 1;
}

/* Its memory keeps its type, so a hold can be taken first and checked afterwards. */
static inline struct descriptor *hold_existing(long fd)
{
    for (unsigned turns = 0;; back_off(&turns)) {
        struct descriptor *descriptor = descriptor_peek(fd);
        if (!descriptor || unlikely(load_relaxed(&descriptor->is_orphan) && is_hidden(fd)))
            return NULL;
        uint32_t users = load_relaxed(&descriptor->users);
        if ((users & (IN_TABLE | RENEWING)) != IN_TABLE ||
            !compare_swap(&descriptor->users, &users, users + 1))
            continue;
        if (likely(descriptor_peek(fd) == descriptor))
            return descriptor;
        descriptor_release(descriptor);
    }
}

static NOINLINE struct descriptor *hold_new(int fd)
{
    struct descriptor **entry = is_hidden(fd) ? NULL : entry_for(fd), *none = NULL;
    struct descriptor *descriptor = entry ? slab_take(&store.slab, sizeof *descriptor) : NULL;
    if (!descriptor)
        return NULL;
    resource_init(&descriptor->resource, fd);
    descriptor->is_orphan = false;
    descriptor->facts = (struct fd_facts){0};
    store_release(&descriptor->users, IN_TABLE + 1);
    if (compare_swap(entry, &none, descriptor))
        return descriptor;
    fetch_sub(&descriptor->users, IN_TABLE);
    descriptor_release(descriptor);
    return hold_existing(fd);
}

static inline struct descriptor *hold(long fd)
{
    struct descriptor *descriptor = hold_existing(fd);
    return likely(descriptor) ? descriptor : hold_new((int)fd);
}

struct descriptor *descriptor_acquire(long fd)
{
    struct descriptor *descriptor = hold(fd);
    if (descriptor && unlikely(!load_acquire(&descriptor->facts.kind)))
        descriptor_classify(descriptor);
    return descriptor;
}

static void await_none(const uint32_t *calls, uint64_t patience)
{
    uint64_t give_up_at = clock_now() + patience;
    for (unsigned turns = 0; load_ordered(calls) && clock_now() < give_up_at;)
        back_off(&turns);
}

static void move_to(struct descriptor *descriptor, int fd)
{
    resource_move(&descriptor->resource, fd);
    await_none(&descriptor->attempts, LONGEST_ATTEMPT);
    await_none(&descriptor->blocked, LONGEST_ENTRY);
}

static void renumber_orphan(int from, int to)
{
    struct descriptor *descriptor = exchange(entry_for(from), NULL), **entry = entry_for(to);
    descriptor->is_orphan = entry;
    if (entry)
        store_release(entry, descriptor);
    move_to(descriptor, entry ? to : -1);
}

/* Takes a descriptor that others are using out of the table. With no file to keep, their calls fail. */
static NOINLINE void evict(struct descriptor *descriptor, int fd, bool keeps_file)
{
    hidden_lock();
    struct descriptor *expected = descriptor;
    if (compare_swap(entry_for(fd), &expected, NULL)) {
        fetch_sub(&descriptor->users, IN_TABLE);
        int copy = keeps_file && !carrier_self()->restricted ? hidden_duplicate(fd, renumber_orphan) : -1;
        struct descriptor **entry = entry_for(copy);
        descriptor->is_orphan = entry;
        if (entry)
            store_release(entry,
                          descriptor); /* what a number that was the program's has left there is lost */
        else if (copy >= 0)
            hidden_close(copy);
        move_to(descriptor, entry ? copy : -1);
    }
    hidden_unlock();
}

/* Gives up the hold. Returns false if others were using the descriptor, which has then left the table. */
static bool renew(struct descriptor *descriptor, int fd, struct fd_facts facts, bool is_open)
{
    uint32_t alone = IN_TABLE + 1;
    if (!compare_swap(&descriptor->users, &alone, IN_TABLE + RENEWING)) {
        evict(descriptor, fd, is_open);
        descriptor_release(descriptor);
        return false;
    }
    if (descriptor->resource.armed) {
        if (!is_open || descriptor_is_sole(descriptor)) /* the last close takes it out of the epoll set */
            descriptor->resource.armed = 0;
        resource_shut_down(&descriptor->resource);
    }
    resource_init(&descriptor->resource, fd);
    descriptor->facts = facts;
    store_release(&descriptor->users, IN_TABLE);
    return true;
}

void descriptor_created(struct thread *self, int fd, struct fd_facts facts)
{
    if (self->has_own_fds)
        return;
    bool is_restricted = carrier_self()->restricted;
    descriptors_reach(fd);
    if (unlikely((unsigned)fd >= load_relaxed(&hidden.alarm)) && !is_restricted)
        hidden_make_room(fd);
    struct descriptor *descriptor;
    do
        descriptor = facts.kind && !is_restricted ? hold(fd) : hold_existing(fd);
    while (descriptor && !renew(descriptor, fd, facts, false));
}

void descriptor_closing(int fd)
{
    struct descriptor *descriptor = hold_existing(fd);
    if (descriptor)
        renew(descriptor, fd, (struct fd_facts){0}, true);
}

/* Its waiters register again, under the same number. */
static void disarm(int fd)
{
    struct descriptor *descriptor = hold_existing(fd);
    if (!descriptor)
        return;
    hidden_lock();
    if (descriptor_peek(fd) == descriptor)
        resource_move(&descriptor->resource, fd);
    hidden_unlock();
    descriptor_release(descriptor);
}

/* A call that began during the close may be waiting on the file that has gone. */
void descriptor_closed(int fd)
{
    struct descriptor *descriptor = descriptor_peek(fd);
    if (descriptor && !descriptor_is_sole(descriptor) && load_ordered(&descriptor->users) != IN_TABLE)
        disarm(fd);
}

void descriptors_disarm(enum fd_kind kind)
{
    for (uint32_t fd = 0; fd < load_relaxed(&descriptors.limit); fd++) {
        struct descriptor *descriptor = descriptor_peek(fd);
        if (descriptor && (!kind || descriptor->facts.kind == kind))
            disarm((int)fd);
    }
}
