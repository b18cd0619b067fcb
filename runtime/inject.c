#include "runtime/inject.h"

void inject_push(struct inject *inject, struct task *const *tasks, uint32_t count)
{
    if (!count)
        return;
    for (uint32_t i = 0; i < count; i++)
        tasks[i]->next = i + 1 < count ? tasks[i + 1] : NULL;
    lock_acquire(&inject->lock);
    *(inject->first ? &inject->last->next : &inject->first) = tasks[0];
    inject->last = tasks[count - 1];
    fetch_add(&inject->length, count); /* a fence: the pusher looks for sleepers next */
    lock_release(&inject->lock);
}

uint32_t inject_take(struct inject *inject, struct task **tasks, uint32_t most)
{
    uint32_t count = 0;
    lock_acquire(&inject->lock);
    for (; count < most && inject->first; inject->first = inject->first->next)
        tasks[count++] = inject->first;
    store_relaxed(&inject->length, inject->length - count);
    lock_release(&inject->lock);
    return count;
}
