#include "tests/runtime/harness.h"

SUITE(yield);

static uint32_t others_ran;

static void run_once(intptr_t unused)
{
    (void)unused;
    fetch_add(&others_ran, 1);
}

/* Without the monitor, which would rightly run the others beside a task that the kernel has preempted. */
static void run_unmonitored(void (*body)(intptr_t))
{
    init_runtime((struct runtime_settings){.workers = 1});
    cr_assert(worker_start_another(1));
    spawn(body, 0);
    finish_runtime();
}

static void yield_to_ten(intptr_t unused)
{
    (void)unused;
    spawn_many(run_once, 10);
    check(others_ran == 0);
    check(task_yield());
    check(others_ran == 10);
}

Test(yield, lets_every_ready_task_run_first)
{
    run_unmonitored(yield_to_ten);
}

static void overspend(intptr_t unused)
{
    (void)unused;
    for (uint32_t round = 0; round < 3; round++) {
        spawn(run_once, 0);
        for (int i = 0; i < TASK_BUDGET; i++)
            task_spend_budget();
        check(others_ran == round);
        task_spend_budget();
        check(others_ran == round + 1);
    }
}

Test(yield, follows_when_the_budget_is_spent)
{
    run_unmonitored(overspend);
}

static void move_pages(intptr_t unused)
{
    spawn(run_once, unused);
    task_spend_budget_on((TASK_BUDGET - 1) * PAGE_BYTES);
    check(others_ran == 0);
    task_spend_budget_on(1);
    check(others_ran == 1);
}

Test(yield, follows_sooner_when_calls_move_much)
{
    run_unmonitored(move_pages);
}

static void nap_and_run(intptr_t unused)
{
    nap(2 * MILLISECOND);
    run_once(unused);
}

static void yield_to_a_sleeper(intptr_t unused)
{
    spawn(nap_and_run, unused);
    while (!load_acquire(&others_ran))
        task_yield();
}

Test(yield, loop_lets_timers_fire)
{
    run_unmonitored(yield_to_a_sleeper);
}

static void yield_until_one_ran(intptr_t unused)
{
    (void)unused;
    while (!load_acquire(&others_ran))
        task_yield();
}

Test(yield, loops_let_injected_tasks_in)
{
    start_runtime(1);
    spawn_many(yield_until_one_ran, 3);
    nap(2 * MILLISECOND);
    spawn(run_once, 0);
    finish_runtime();
}

Test(yield, does_nothing_in_a_bound_task)
{
    start_runtime(1);
    cr_assert_not(task_yield());
    finish_runtime();
}
