/* The global queue, for tasks that overflow a ring or are woken by a carrier that holds no worker. */
#pragma once

#include "runtime/task.h"

struct inject {
    struct lock lock;
    uint32_t length; /* read without the lock */
    struct task *first, *last;
} OWN_LINE;

void inject_push(struct inject *inject, struct task *const *tasks, uint32_t count);

/* Takes up to `most` of the oldest, and returns how many. */
uint32_t inject_take(struct inject *inject, struct task **tasks, uint32_t most);

static inline uint32_t inject_length(const struct inject *inject)
{
    return load_ordered(&inject->length);
}
