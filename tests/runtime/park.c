#include "tests/runtime/harness.h"

SUITE(park);

static bool done;
static uint32_t runs;

static void expect_wait(intptr_t result)
{
    check(task_wait(&done, NEVER, WAIT_POLL, 7) == (enum wait_result)result);
}

static void finish_wait(struct task *task)
{
    store_release(&done, true);
    task_wake(task);
}

Test(park, spurious_wake_does_not_end_a_wait)
{
    start_runtime(1);
    struct task *task = spawn(expect_wait, WAIT_WOKEN);
    for (int i = 0; i < 3; i++) {
        await_parked(task);
        cr_assert_eq(task->wait_kind, WAIT_POLL);
        cr_assert_eq(task->wait_object, 7);
        task_wake(task);
    }
    finish_wait(task);
    finish_runtime();
}

static void count_run(intptr_t unused)
{
    (void)unused;
    count_up(&runs);
}

Test(park, token_wakes_a_sleeping_worker_every_time)
{
    start_runtime(2);
    for (uint32_t i = 1; i <= 500; i++) {
        if (i % 2)
            await_idle_workers();
        spawn(count_run, 0);
        await_count(&runs, i);
    }
    finish_runtime();
}

static uint64_t cpu_time_of_other_carriers(void)
{
    enum { PER_THREAD_SCHEDULER_CLOCK = 6 };
    uint64_t sum = 0;
    for_each_carrier (carrier)
        if (carrier != carrier_self() && carrier->tid)
            sum += clock_read((clockid_t)(~(unsigned)carrier->tid << 3 | PER_THREAD_SCHEDULER_CLOCK));
    return sum;
}

Test(park, idle_runtime_comes_to_a_full_stop)
{
    start_runtime(4);
    struct task *task = spawn(expect_wait, WAIT_WOKEN);
    spawn_many(count_run, 100);
    await_count(&runs, 100);
    for (uint64_t before = 0, after; (after = cpu_time_of_other_carriers()) != before; before = after)
        nap(200 * MILLISECOND);
    cr_assert_eq(task_state_of(task), TASK_PARKED);
    finish_wait(task);
    finish_runtime();
}

static bool take_interrupt(struct task *task)
{
    return fetch_and(&task->attention, ~(uint32_t)(3 * ATTEND_HOST)) & ATTEND_HOST;
}

Test(park, host_decides_whether_an_interrupt_ends_a_wait)
{
    start_runtime_with((struct runtime_settings){.workers = 1, .host.interrupted = take_interrupt});
    struct task *task = spawn(expect_wait, WAIT_INTERRUPTED);
    await_parked(task);
    task_interrupt(task, 2 * ATTEND_HOST);
    await_parked(task);
    task_interrupt(task, ATTEND_HOST);
    finish_runtime();
}

static uint32_t kicks;

static void count_kick(struct carrier *carrier)
{
    check(carrier->task && (carrier->task->attention & ATTEND_HOST));
    fetch_add(&kicks, 1);
}

static void spin_until_kicked(intptr_t unused)
{
    count_run(unused);
    spin_until_count(&kicks, 1);
}

Test(park, interrupt_kicks_the_carrier_of_a_running_task)
{
    start_runtime_with((struct runtime_settings){.workers = 1, .host.kick = count_kick});
    struct task *task = spawn(spin_until_kicked, 0);
    await_count(&runs, 1);
    task_interrupt(task, ATTEND_HOST);
    finish_runtime();
    cr_assert_eq(kicks, 1);
}

static void sleep_repeatedly(intptr_t index)
{
    if (index % 16 == 0)
        bind_self();
    for (int i = 0; i < 10; i++) {
        if (index % 16 == 1)
            task_hand_off();
        uint64_t deadline = clock_now() + (index * 7 + i * 131) % 2000 * MICROSECOND;
        check(task_wait(NULL, deadline, WAIT_SLEEP, 0) == WAIT_TIMED_OUT);
        check(clock_now() >= deadline);
    }
    check(task_wait(NULL, 0, WAIT_SLEEP, 0) == WAIT_TIMED_OUT);
}

Test(park, sleeps_never_end_early)
{
    start_runtime(4);
    spawn_many(sleep_repeatedly, 200);
    finish_runtime();
}

static void wait_for_an_hour(intptr_t unused)
{
    (void)unused;
    check(task_wait(&done, clock_now() + 3600 * SECOND, WAIT_SLEEP, 0) == WAIT_WOKEN);
}

Test(park, wake_cancels_the_timer)
{
    start_runtime(1);
    struct task *task = spawn(wait_for_an_hour, 0);
    await_parked(task);
    cr_assert_neq(wheel_next(&runtime.workers[0].wheel), NEVER);
    finish_wait(task);
    join_all();
    cr_assert_eq(wheel_next(&runtime.workers[0].wheel), NEVER);
    finish_runtime();
}
