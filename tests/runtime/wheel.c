#include "runtime/wheel.h"

#include "tests/runtime/harness.h"

#include <stdlib.h>

SUITE(wheel);

enum { TICK = 1 << WHEEL_TICK_SHIFT, TIMERS = 64 };

static struct wheel wheel;

/* The model: a flat table. Each entry stands in for its own task. */
static struct entry {
    struct timer timer;
    uint64_t deadline;
    bool pending;
} entries[TIMERS];

static void add(struct entry *entry, uint64_t deadline)
{
    entry->deadline = deadline;
    entry->pending = true;
    wheel_add(&wheel, &entry->timer, (struct task *)entry, deadline);
}

static size_t expire(uint64_t now, size_t most)
{
    struct task *due[TIMERS];
    size_t count = wheel_expire(&wheel, now, due, most);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = (struct entry *)due[i];
        check(entry->pending && entry->timer.fired);
        check(entry->deadline <= now);
        entry->pending = false;
    }
    return count;
}

/* The first tick at which the model has a timer due. */
static uint64_t first_due(void)
{
    uint64_t first = NEVER;
    for (int i = 0; i < TIMERS; i++)
        if (entries[i].pending)
            first = LESSER(first, ROUND_UP(entries[i].deadline, TICK));
    return first;
}

Test(wheel, fires_at_the_first_tick_after_a_deadline_on_every_level)
{
    wheel_init(&wheel, 12345);
    for (int bit = 14; bit < 64; bit++) {
        add(&entries[0], (1ULL << bit) + 1);
        cr_assert_eq(wheel_next(&wheel), first_due());
        cr_assert_eq(expire(1ULL << bit, TIMERS), 0);
        cr_assert_eq(expire(first_due(), TIMERS), 1);
        cr_assert_eq(wheel_next(&wheel), NEVER);
    }
}

Test(wheel, past_deadline_fires_at_once_and_the_farthest_never)
{
    wheel_init(&wheel, SECOND);
    add(&entries[0], NEVER - 1);
    add(&entries[1], 0);
    cr_assert_eq(expire(SECOND, TIMERS), 1);
    cr_assert_eq(expire(NEVER / 2, TIMERS), 0);
    cr_assert(entries[0].pending);
}

static unsigned short random_state[3];

/* Evenly spread over orders of magnitude. */
static uint64_t random_span(int bits)
{
    uint64_t value = (uint64_t)nrand48(random_state) << 31 | nrand48(random_state);
    return value & ((1ULL << nrand48(random_state) % bits) - 1);
}

static void random_step(uint64_t *now, int bits)
{
    struct entry *entry = &entries[nrand48(random_state) % TIMERS];
    long choice = nrand48(random_state) % 8;
    if (choice == 0) {
        *now += random_span(bits - 2);
        size_t most = 1 + nrand48(random_state) % 8;
        while (expire(*now, most) == most) {
        }
        check(first_due() > *now);
        check(wheel_next(&wheel) > *now);
    } else if (!entry->pending) {
        add(entry, choice == 1 ? time_until(*now, random_span(bits)) : *now + random_span(bits));
    } else if (choice < 3) {
        wheel_cancel(&wheel, &entry->timer);
        entry->pending = false;
    }
    check(wheel_next(&wheel) <= GREATER(first_due(), *now));
    check((wheel_next(&wheel) == NEVER) == (first_due() == NEVER));
}

Test(wheel, agrees_with_a_flat_table)
{
    for (unsigned short seed = 1; seed <= 40; seed++) {
        random_state[2] = seed;
        uint64_t now = random_span(60);
        wheel = (struct wheel){0};
        for (int i = 0; i < TIMERS; i++)
            entries[i].pending = false;
        wheel_init(&wheel, now);
        for (int step = 0; step < 5000; step++)
            random_step(&now, 14 + seed);
        cr_assert_null(first_failure, "seed %d: %s", seed, first_failure);
    }
}

Test(wheel, cancelling_a_fired_timer_leaves_the_others)
{
    wheel_init(&wheel, 0);
    add(&entries[0], TICK);
    add(&entries[1], TICK);
    cr_assert_eq(expire(TICK, 1), 1);
    wheel_cancel(&wheel, &entries[0].timer);
    cr_assert_eq(expire(TICK, TIMERS), 1);
    cr_assert_null(first_failure, "%s", first_failure);
}
