#include "runtime/wheel.h"

void wheel_init(struct wheel *wheel, uint64_t now)
{
    wheel->elapsed = now >> WHEEL_TICK_SHIFT;
    wheel->next = NEVER;
}

/* A timer's level is that of the highest digit in which it differs from `elapsed`. So every timer of one
 * level is due before any of the next, and slots never wrap. */
static void place(struct wheel *wheel, struct timer *timer)
{
    uint64_t tick = GREATER(timer->tick, wheel->elapsed);
    unsigned level = (63 - __builtin_clzll((tick ^ wheel->elapsed) | 1)) / WHEEL_SLOT_BITS;
    unsigned digit = (tick >> (level * WHEEL_SLOT_BITS)) % WHEEL_SLOTS;
    timer->slot = level * WHEEL_SLOTS + digit;
    struct wheel_slot *slot = &wheel->slots[timer->slot];
    slot->earliest = list_is_empty(&slot->timers) ? tick : LESSER(slot->earliest, tick);
    list_append(&slot->timers, &timer->link);
    wheel->occupied[level] |= 1ULL << digit;
}

static void take_out(struct wheel *wheel, struct timer *timer)
{
    struct list *timers = &wheel->slots[timer->slot].timers;
    list_remove(timers, &timer->link);
    if (list_is_empty(timers))
        wheel->occupied[timer->slot / WHEEL_SLOTS] &= ~(1ULL << timer->slot % WHEEL_SLOTS);
}

static struct wheel_slot *first_slot(struct wheel *wheel)
{
    for (unsigned level = 0; level < WHEEL_LEVELS; level++)
        if (wheel->occupied[level])
            return &wheel->slots[level * WHEEL_SLOTS + __builtin_ctzll(wheel->occupied[level])];
    return NULL;
}

static void publish_next(struct wheel *wheel)
{
    const struct wheel_slot *slot = first_slot(wheel);
    store_relaxed(&wheel->next, slot ? slot->earliest << WHEEL_TICK_SHIFT : NEVER);
}

NOINLINE void wheel_add(struct wheel *wheel, struct timer *timer, struct task *task, uint64_t deadline)
{
    timer->task = task;
    timer->tick = time_add(deadline, (1 << WHEEL_TICK_SHIFT) - 1) >> WHEEL_TICK_SHIFT;
    timer->fired = false;
    lock_acquire(&wheel->lock);
    place(wheel, timer);
    publish_next(wheel);
    lock_release(&wheel->lock);
}

NOINLINE void wheel_cancel(struct wheel *wheel, struct timer *timer)
{
    if (load_acquire(&timer->fired))
        return;
    lock_acquire(&wheel->lock);
    if (!timer->fired) {
        take_out(wheel, timer);
        publish_next(wheel);
    }
    lock_release(&wheel->lock);
}

/* Moves the wheel to the slot's earliest tick, and spreads the slot's timers over the levels below. */
static void cascade(struct wheel *wheel, struct wheel_slot *slot)
{
    wheel->elapsed = slot->earliest;
    list_for_each (link, &slot->timers) {
        struct timer *timer = container_of(link, struct timer, link);
        take_out(wheel, timer);
        place(wheel, timer);
    }
}

size_t wheel_expire(struct wheel *wheel, uint64_t now, struct task **due, size_t most)
{
    size_t count = 0;
    lock_acquire(&wheel->lock);
    for (struct wheel_slot *slot; count < most && (slot = first_slot(wheel));) {
        if (slot->earliest > now >> WHEEL_TICK_SHIFT)
            break;
        if (slot - wheel->slots >= WHEEL_SLOTS) {
            cascade(wheel, slot);
            continue;
        }
        struct timer *timer = container_of(slot->timers.first, struct timer, link);
        take_out(wheel, timer);
        due[count++] = timer->task;
        store_release(&timer->fired, true);
    }
    publish_next(wheel);
    lock_release(&wheel->lock);
    return count;
}
