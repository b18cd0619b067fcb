/* glibc's PI mutexes carry real tids, and go to the kernel. A program that builds its own puts tasks' tids in
 * them, which the kernel does not know; those are plain locks here, with the same protocol in the word. */
#include "shim/thread/pi.h"

#include "runtime/futex.h"
#include "shim/deadline.h"
#include "shim/user.h"

#include <linux/futex.h>

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

/* The owner may have exited, or be a process that unlocks through the kernel. */
#define LOOK_AGAIN (20 * MILLISECOND)

bool pi_is_command(int command)
{
    return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 || command == FUTEX_TRYLOCK_PI ||
           command == FUTEX_UNLOCK_PI || command == FUTEX_WAIT_REQUEUE_PI || command == FUTEX_CMP_REQUEUE_PI;
}

static bool exists(int tid, bool is_private)
{
    return tid >= TASK_FIRST_TID ? !is_private || task_find(tid) : sys(kill, tid, 0) != -ESRCH;
}

/* Returns what the word holds for its new owner, or 0 if the caller must wait or fail. */
static uint32_t claim_of(uint32_t seen, int tid, bool has_waited, bool is_private)
{
    int owner = (int)(seen & FUTEX_TID_MASK);
    uint32_t flags = (seen & (FUTEX_OWNER_DIED | FUTEX_WAITERS)) | (has_waited ? FUTEX_WAITERS : 0);
    if (!owner)
        return tid | flags;
    return has_waited && !exists(owner, is_private) ? tid | flags | FUTEX_OWNER_DIED : 0;
}

static long lock(struct call *call, uint32_t *word, struct deadline *deadline)
{
    int tid = call->self->real_tid_depth ? carrier_self()->tid : call->self->task.tid;
    bool is_private = call->arg[1] & FUTEX_PRIVATE_FLAG;
    for (bool has_waited = false;;) {
        uint32_t seen, before;
        if (!user_load32(&seen, word))
            return -EFAULT;
        uint32_t claim = claim_of(before = seen, tid, has_waited, is_private);
        if ((int)(seen & FUTEX_TID_MASK) == tid)
            return -EDEADLK;
        if (!user_compare_swap32(word, &seen, claim ? claim : before | FUTEX_WAITERS))
            return -EFAULT;
        if (seen != before)
            continue;
        if (claim || !exists((int)(seen & FUTEX_TID_MASK), is_private))
            return claim ? 0 : -ESRCH;
        if (!deadline || (deadline->monotonic != NEVER && deadline_has_passed(deadline)))
            return deadline ? -ETIMEDOUT : -EAGAIN;
        has_waited = true;
        if (futex_wait(word, seen | FUTEX_WAITERS, FUTEX_ANY_BITS,
                       LESSER(deadline->monotonic, clock_now() + LOOK_AGAIN)) == -EINTR)
            return RESTART_ALWAYS;
    }
}

static long unlock(const struct call *call, uint32_t *word)
{
    uint32_t seen;
    if (!user_load32(&seen, word))
        return -EFAULT;
    if ((int)(seen & FUTEX_TID_MASK) != call->self->task.tid)
        return -EPERM;
    if (!user_store32(word, 0))
        return -EFAULT;
    futex_wake(word, 1, FUTEX_ANY_BITS);
    return 0;
}

/* Those that the kernel would move to the lock wake instead, and queue for it themselves. */
static long wait_then_lock(struct call *call, uint32_t *word, struct deadline *deadline)
{
    long result = futex_wait(word, call->arg[2], FUTEX_ANY_BITS, deadline->monotonic);
    if (result)
        return result == -EINTR ? RESTART_ALWAYS : result;
    result = lock(call, (uint32_t *)call->arg[4], deadline);
    return result == RESTART_ALWAYS ? -EAGAIN : result;
}

static bool is_held_by_task(const uint32_t *word)
{
    uint32_t value;
    return user_load32(&value, word) && (value & FUTEX_TID_MASK) >= TASK_FIRST_TID;
}

long pi_operation(struct call *call, int command)
{
    uint32_t *word = (uint32_t *)call->arg[0], value;
    bool is_requeue = command == FUTEX_WAIT_REQUEUE_PI || command == FUTEX_CMP_REQUEUE_PI;
    /* The owner may be a task that could not be bound. Linux then gives ESRCH, and gVisor would wait. */
    if (call->self->real_tid_depth && (is_requeue || !is_held_by_task(word))) {
        long result = call_kernel(call);
        if (result != -ESRCH || is_requeue)
            return result;
    }
    if (((uintptr_t)word | (is_requeue ? call->arg[4] : 0)) % sizeof *word ||
        (is_requeue && call->arg[0] == call->arg[4]))
        return -EINVAL;
    if (!user_load32(&value, word))
        return -EFAULT;
    if (command == FUTEX_UNLOCK_PI)
        return unlock(call, word);
    if (command == FUTEX_TRYLOCK_PI)
        return lock(call, word, NULL);
    if (command == FUTEX_CMP_REQUEUE_PI) {
        if ((int)call->arg[2] != 1 || (int)call->arg[3] < 0)
            return -EINVAL;
        return futex_requeue(word, &(uint32_t){call->arg[5]}, (int)LESSER((int)call->arg[3] + 1L, INT32_MAX),
                             word, 0);
    }
    struct deadline deadline;
    bool is_realtime = command == FUTEX_LOCK_PI || call->arg[1] & FUTEX_CLOCK_REALTIME;
    long error =
        deadline_read(&deadline, call->arg[3], is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC, false);
    return error ? error : is_requeue ? wait_then_lock(call, word, &deadline) : lock(call, word, &deadline);
}
