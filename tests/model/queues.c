/* The run queues, with rings of four slots. */
#include "tests/model/scenario.h"

enum { ITEMS = RING_SLOTS + 2 };

static struct ring ring = {.head = UINT32_MAX - 1, .tail = UINT32_MAX - 1};
static struct task items[ITEMS];
static uint8_t times_taken[ITEMS];

static bool take(const struct task *item)
{
    if (item)
        check(++times_taken[item - items] == 1);
    return item;
}

static void steal(void)
{
    struct task *taken[RING_SLOTS / 2];
    for (uint32_t i = 0, count = ring_take_half(&ring, taken); i < count; i++)
        check(take(taken[i]));
}

SCENARIO(ring_with_two_thieves, 3)
{
    spawn_thread(steal);
    spawn_thread(steal);
    for (int i = 0; i < ITEMS; i++)
        while (!ring_push(&ring, &items[i]))
            take(ring_pop(&ring));
    while (take(ring_pop(&ring))) {
    }
    join_all();
    for (int i = 0; i < ITEMS; i++)
        check(times_taken[i] == 1);
}

static void do_nothing(void)
{
}

static void spawn_more_than_a_ring(void)
{
    task_self()->tail = LONG_RUN;
    for (int i = 0; i < ITEMS; i++)
        spawn(do_nothing);
}

SCENARIO(overflow_while_another_worker_steals, 1)
{
    start_workers(2);
    spawn(spawn_more_than_a_ring);
    join_all();
}

static uint32_t began, released;

static void release(void)
{
    set_flag(&released);
}

static void spawn_and_run_long(void)
{
    task_self()->tail = LONG_RUN;
    spawn(release);
    stall_until_set(&released);
}

SCENARIO(idle_worker_steals_from_a_long_runner, 2)
{
    init_runtime(2);
    check(worker_start_another(2) && worker_start_another(2));
    spawn(spawn_and_run_long);
    join_all();
}

static void run_long(void)
{
    set_flag(&began);
    stall_until_set(&released);
}

SCENARIO(idle_worker_takes_what_is_injected_beside_a_long_runner, 2)
{
    start_workers(2);
    spawn(run_long);
    stall_until_set(&began);
    spawn(release);
    join_all();
}
