/* A futex word does not say what it is part of, so the memory around it is tried as each kind of lock. */
#include "cli/inspect/locks.h"

#include <linux/futex.h>
#include <pthread.h>

/* From glibc's nptl. */
enum { MUTEX_CONTENDED = 2, MUTEX_KIND_BITS = 0x3f3, RWLOCK_WRITE_LOCKED = 2 };

/* Robust, PI and process-shared locks hold the tid of their owner's carrier. */
static int task_known_as(const struct snapshot *snapshot, int tid)
{
    if (snapshot_task(snapshot, tid))
        return tid;
    for (unsigned i = 0; tid > 0 && i < snapshot->carriers->len; i++) {
        const struct carrier *carrier = &((struct carrier_copy *)snapshot->carriers->pdata[i])->carrier;
        if (carrier->tid == tid)
            return snapshot_guest_of(snapshot, carrier);
    }
    return 0;
}

static int mutex_owner(const struct snapshot *snapshot, uintptr_t address)
{
    struct __pthread_mutex_s mutex;
    if (!target_fetch(snapshot->target, address, &mutex) || mutex.__owner <= 0 ||
        mutex.__owner >= TASK_TID_LIMIT || (mutex.__kind & ~MUTEX_KIND_BITS) || !mutex.__nusers)
        return 0;
    if (mutex.__lock != MUTEX_CONTENDED && (mutex.__lock & FUTEX_TID_MASK) != mutex.__owner)
        return 0;
    return task_known_as(snapshot, mutex.__owner) ?: mutex.__owner;
}

static int rwlock_writer(const struct snapshot *snapshot, uintptr_t address)
{
    struct __pthread_rwlock_arch_t lock;
    if (!target_fetch(snapshot->target, address, &lock) || !(lock.__readers & RWLOCK_WRITE_LOCKED) ||
        lock.__pad3 || lock.__pad4 || lock.__pad2)
        return 0;
    return task_known_as(snapshot, lock.__cur_writer);
}

struct lock_identity lock_identify(const struct snapshot *snapshot, uintptr_t word)
{
    static const struct {
        const char *kind;
        size_t offset;
        int (*holder)(const struct snapshot *, uintptr_t);
    } shapes[] = {
        {"mutex", offsetof(struct __pthread_mutex_s, __lock), mutex_owner},
        {"rwlock", offsetof(struct __pthread_rwlock_arch_t, __wrphase_futex), rwlock_writer},
        {"rwlock", offsetof(struct __pthread_rwlock_arch_t, __writers_futex), rwlock_writer},
    };
    const struct task_copy *joined = g_hash_table_lookup(snapshot->task_by_tid_word, (void *)word);
    if (joined)
        return (struct lock_identity){"join", word, task_tid(joined)};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        int holder = shapes[i].holder(snapshot, word - shapes[i].offset);
        if (holder)
            return (struct lock_identity){shapes[i].kind, word - shapes[i].offset, holder};
    }
    return (struct lock_identity){"futex", word, 0};
}
