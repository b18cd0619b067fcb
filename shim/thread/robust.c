#include "shim/thread/robust.h"

#include "runtime/futex.h"
#include "shim/call.h"
#include "shim/user.h"

#include <linux/futex.h>

enum { PI_MARK = 1 };

void robust_register(const struct thread *self)
{
    sys(set_robust_list, self->robust_list, sizeof(struct robust_list_head));
}

static void wake_one(uint32_t *word)
{
    sys(futex, word, FUTEX_WAKE, 1);
    futex_wake(word, 1, FUTEX_ANY_BITS);
}

static void release_lock(const struct thread *self, uintptr_t entry, long offset, bool is_pending)
{
    uint32_t *word = (uint32_t *)((entry & ~(uintptr_t)PI_MARK) + offset), seen, before;
    int real_tid = self->task.home ? self->task.home->tid : self->task.tid;
    if ((uintptr_t)word % sizeof *word || !user_load32(&seen, word))
        return;
    do {
        int owner = (int)(seen & FUTEX_TID_MASK);
        if (is_pending && !owner && !(entry & PI_MARK)) /* it has unlocked, and has yet to wake a waiter */
            wake_one(word);
        if (owner != self->task.tid && owner != real_tid)
            return;
        before = seen;
    } while (user_compare_swap32(word, &seen, (before & FUTEX_WAITERS) | FUTEX_OWNER_DIED) && seen != before);
    /* Waiters for a PI lock under a real tid are woken by the kernel, when the carrier ends. */
    if (before & FUTEX_WAITERS && !(entry & PI_MARK && (int)(before & FUTEX_TID_MASK) < TASK_FIRST_TID))
        wake_one(word);
}

static NOINLINE void walk(const struct thread *self, const struct robust_list_head *head)
{
    uintptr_t entry = (uintptr_t)head->list.next, pending = (uintptr_t)head->list_op_pending, next;
    for (int left = ROBUST_LIST_LIMIT; left && entry != (uintptr_t)self->robust_list; left--, entry = next) {
        bool has_next = user_read(&next, entry & ~(uintptr_t)PI_MARK);
        if (entry != pending)
            release_lock(self, entry, head->futex_offset, false);
        if (!has_next)
            break;
    }
    if (pending)
        release_lock(self, pending, head->futex_offset, true);
}

void robust_release(struct thread *self)
{
    struct robust_list_head head;
    if (!self->robust_list || !user_read(&head, self->robust_list))
        return;
    if (unlikely(head.list.next != self->robust_list || head.list_op_pending))
        walk(self, &head);
    self->robust_list = NULL;
    if (unlikely(self->task.home ==
                 carrier_self())) /* the list's memory may be reused before the carrier ends */
        robust_register(self);
}

long on_set_robust_list(struct call *call)
{
    struct thread *self = call->self;
    if (call->arg[1] != sizeof(struct robust_list_head))
        return -EINVAL;
    self->robust_list = (void *)call->arg[0];
    if (unlikely(self->task.home == carrier_self()))
        robust_register(self);
    return 0;
}

long on_get_robust_list(struct call *call)
{
    int tid = (int)call->arg[0];
    struct thread *thread = thread_find_locked(tid ? tid : call->self->task.tid);
    if (!thread)
        return call_quick(call);
    void *list = thread->robust_list;
    lock_release(&thread->task.lock);
    return user_write(call->arg[2], &(size_t){sizeof(struct robust_list_head)}) &&
                   user_write(call->arg[1], &list)
               ? 0
               : -EFAULT;
}
