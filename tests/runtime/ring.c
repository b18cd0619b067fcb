#include "runtime/ring.h"

#include "tests/runtime/harness.h"

SUITE(ring);

static struct ring ring;
static struct task tasks[RING_SLOTS + 1];

static void fill(int count)
{
    for (int i = 0; i < count; i++)
        cr_assert(ring_push(&ring, &tasks[i]));
}

Test(ring, is_first_in_first_out_across_the_wrap_of_its_counters)
{
    ring.head = ring.tail = UINT32_MAX - 10;
    fill(RING_SLOTS);
    cr_assert_not(ring_push(&ring, &tasks[RING_SLOTS]));
    cr_assert_eq(ring_length(&ring), RING_SLOTS);
    for (int i = 0; i < RING_SLOTS; i++)
        cr_assert_eq(ring_pop(&ring), &tasks[i]);
    cr_assert_null(ring_pop(&ring));
}

Test(ring, gives_a_thief_the_older_half_rounded_up)
{
    const uint32_t lengths[] = {0, 1, 2, 3, RING_SLOTS - 1, RING_SLOTS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct task *taken[RING_SLOTS / 2];
        fill(lengths[i]);
        uint32_t count = ring_take_half(&ring, taken);
        cr_assert_eq(count, (lengths[i] + 1) / 2);
        for (uint32_t n = 0; n < lengths[i]; n++)
            cr_assert_eq(n < count ? taken[n] : ring_pop(&ring), &tasks[n]);
        cr_assert_eq(ring_length(&ring), 0);
    }
}
