#include "runtime/futex.h"

#include "runtime/memory.h"

enum { BUCKET_BITS = 15, WAKE_BATCH = 16 };

struct bucket {
    struct lock lock;
    struct list waiters;
} __attribute__((aligned(32)));

static struct bucket *buckets;

bool futex_init(void)
{
    buckets = memory_take(sizeof *buckets << BUCKET_BITS);
    return buckets;
}

/* Words that lie near each other get buckets that do, which spares the cache and the TLB. But no two share
 * one. */
static struct bucket *bucket_of(const uint32_t *word)
{
    enum { NEIGHBOURHOOD_BITS = 12, SPACING_BITS = 4 };
    uintptr_t address = (uintptr_t)word;
    uint64_t scattered = (address >> NEIGHBOURHOOD_BITS) * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS);
    uint64_t quarter = address / sizeof *word << (BUCKET_BITS - 2);
    return &buckets[(scattered + quarter + (address >> SPACING_BITS)) % (1 << BUCKET_BITS)];
}

static inline bool enqueue(struct futex_waiter *waiter, uint32_t *word, uint32_t expected, uint32_t bits,
                           bool *done)
{
    struct bucket *bucket = bucket_of(word);
    *waiter = (struct futex_waiter){.word = word, .task = task_self(), .done = done, .bits = bits};
    lock_acquire(&bucket->lock);
    bool unchanged = load_relaxed(word) == expected;
    if (unchanged)
        list_append(&bucket->waiters, &waiter->link);
    lock_release(&bucket->lock);
    return unchanged;
}

bool futex_enqueue(struct futex_waiter *waiter, uint32_t *word, uint32_t expected, uint32_t bits, bool *done)
{
    return enqueue(waiter, word, expected, bits, done);
}

bool futex_dequeue(struct futex_waiter *waiter)
{
    for (;;) {
        uint32_t *word = load_relaxed(&waiter->word);
        struct bucket *bucket = bucket_of(word);
        lock_acquire(&bucket->lock);
        bool here = waiter->word == word, woken = waiter->woken;
        if (here && !woken)
            list_remove(&bucket->waiters, &waiter->link);
        lock_release(&bucket->lock);
        if (here)
            return woken;
    }
}

long futex_wait(uint32_t *word, uint32_t expected, uint32_t bits, uint64_t deadline)
{
    struct task *task = task_self();
    task->futex_done = false;
    if (!enqueue(&task->waiter, word, expected, bits, &task->futex_done))
        return -EAGAIN;
    enum wait_result result = task_wait(&task->futex_done, deadline, WAIT_FUTEX, (uintptr_t)word);
    if (likely(result == WAIT_WOKEN) || futex_dequeue(&task->waiter))
        return 0;
    return result == WAIT_TIMED_OUT ? -ETIMEDOUT : -EINTR;
}

/* The waiter may be gone as soon as `*done` is set. */
static inline struct task *release(struct bucket *bucket, struct futex_waiter *waiter)
{
    struct task *task = waiter->task;
    if (is_crowded())
        task_prefetch(task);
    list_remove(&bucket->waiters, &waiter->link);
    waiter->woken = true;
    store_release(waiter->done, true);
    return task;
}

/* A crowd too large for one batch is woken with the lock held, so that a task that waits again at once is not
 * woken twice by one call. */
long futex_wake(uint32_t *word, int most, uint32_t bits)
{
    struct bucket *bucket = bucket_of(word);
    struct task *batch[WAKE_BATCH];
    long count = 0;
    lock_acquire(&bucket->lock);
    list_for_each (link, &bucket->waiters) {
        struct futex_waiter *waiter = container_of(link, struct futex_waiter, link);
        if (waiter->word != word || !(waiter->bits & bits))
            continue;
        if (unlikely(count >= WAKE_BATCH))
            task_wake_later(batch[count % WAKE_BATCH]);
        batch[count % WAKE_BATCH] = release(bucket, waiter);
        if (++count >= most)
            break;
    }
    lock_release(&bucket->lock);
    for (long i = GREATER(count - WAKE_BATCH, 0); i < count; i++)
        task_wake(batch[i % WAKE_BATCH]);
    return count;
}

long futex_requeue(uint32_t *word, const uint32_t *expected, int most_woken, uint32_t *target, int most_moved)
{
    struct bucket *from = bucket_of(word), *to = bucket_of(target);
    lock_acquire(&LESSER(from, to)->lock);
    if (from != to)
        lock_acquire(&GREATER(from, to)->lock);
    long count = expected && load_relaxed(word) != *expected ? -EAGAIN : 0;
    list_for_each (link, &from->waiters) {
        struct futex_waiter *waiter = container_of(link, struct futex_waiter, link);
        if (count < 0 || count - most_woken >= most_moved)
            break;
        if (waiter->word != word)
            continue;
        if (count++ < most_woken) {
            task_wake(release(from, waiter));
            continue;
        }
        store_relaxed(&waiter->word, target);
        if (from != to) {
            list_remove(&from->waiters, link);
            list_append(&to->waiters, link);
        }
    }
    if (from != to)
        lock_release(&to->lock);
    lock_release(&from->lock);
    return count;
}
