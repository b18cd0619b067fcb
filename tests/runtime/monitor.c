#include "runtime/monitor.h"

#include "tests/runtime/harness.h"

SUITE(monitor);

enum { SPINNERS = 4 };

static uint32_t arrived;

static void spin_for_all(intptr_t unused)
{
    (void)unused;
    fetch_add(&arrived, 1);
    spin_until_count(&arrived, SPINNERS);
    task_yield();
}

Test(monitor, spinning_tasks_stall_nobody)
{
    start_runtime(1);
    nap(20 * MILLISECOND);
    spawn_many(spin_for_all, SPINNERS);
    join_all();
    cr_assert_geq(total_counters().retakes, SPINNERS - 1);
    finish_runtime();
}

Test(monitor, wakes_for_a_worker_that_has_never_slept)
{
    init_runtime((struct runtime_settings){.workers = 1});
    struct carrier *monitor;
    spawn_many(spin_for_all, SPINNERS);
    cr_assert_eq(carrier_start(CARRIER_SERVICE, monitor_run, &monitor), 0);
    nap(20 * MILLISECOND);
    cr_assert(worker_start_another(1));
    finish_runtime();
}

static void arrive_after(intptr_t delay)
{
    if (delay)
        nap(delay);
    count_up(&arrived);
}

static void spin_before_lifo_slot_and_timer(intptr_t unused)
{
    (void)unused;
    spawn(arrive_after, 20 * MILLISECOND);
    task_yield();
    spawn(arrive_after, 0);
    spin_until_count(&arrived, 2);
}

Test(monitor, rescues_the_lifo_slot_and_the_timers)
{
    run_task(1, spin_before_lifo_slot_and_timer);
}

static uint32_t kernel_word;

static void release_kernel_word(intptr_t unused)
{
    (void)unused;
    store_release(&kernel_word, 1);
    kernel_wake(&kernel_word);
}

static void block_unannounced(intptr_t unused)
{
    spawn(release_kernel_word, unused);
    while (!load_acquire(&kernel_word))
        kernel_wait(&kernel_word, 0, NEVER);
    check(!carrier_self()->worker);
    check(task_yield());
}

Test(monitor, blocked_task_loses_its_worker_and_rejoins)
{
    run_task(1, block_unannounced);
}

static uint32_t tidyings;

static bool tidy_twice(void)
{
    count_up(&tidyings);
    return tidyings < 2;
}

Test(monitor, tidies_until_the_host_has_finished)
{
    start_runtime_with((struct runtime_settings){.workers = 1, .host.tidy = tidy_twice});
    nap(20 * MILLISECOND);
    runtime_request_tidying();
    await_count(&tidyings, 2);
    finish_runtime();
    cr_assert_eq(tidyings, 2);
}
