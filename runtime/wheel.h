/* A hierarchical timer wheel. Each worker has one; any thread may cancel a timer in it. */
#pragma once

#include "runtime/clock.h"
#include "runtime/list.h"
#include "runtime/lock.h"

enum { WHEEL_TICK_SHIFT = 12, WHEEL_SLOT_BITS = 6, WHEEL_SLOTS = 1 << WHEEL_SLOT_BITS, WHEEL_LEVELS = 9 };

struct task;

struct timer {
    struct link link;
    struct task *task;
    uint64_t tick; /* the deadline, rounded up */
    uint16_t slot;
    bool fired; /* the wheel's last access to the timer */
};

struct wheel {
    struct lock lock;
    uint64_t next; /* no timer is due before this; read without the lock */
    uint64_t elapsed;
    uint64_t occupied[WHEEL_LEVELS];
    struct wheel_slot {
        struct list timers;
        uint64_t earliest; /* lets a sleeper skip the wake-ups that would only cascade */
    } slots[WHEEL_LEVELS * WHEEL_SLOTS];
};

/* For a zeroed wheel. */
void wheel_init(struct wheel *wheel, uint64_t now);

void wheel_add(struct wheel *wheel, struct timer *timer, struct task *task, uint64_t deadline);

/* Does nothing to a timer that has fired. */
void wheel_cancel(struct wheel *wheel, struct timer *timer);

/* Fires up to `most` of the timers due at `now`, and returns their tasks for the caller to wake. */
size_t wheel_expire(struct wheel *wheel, uint64_t now, struct task **due, size_t most);

static inline uint64_t wheel_next(const struct wheel *wheel)
{
    return load_relaxed(&wheel->next);
}
