#include "tests/runtime/harness.h"

SUITE(carrier);

enum { BLOCKERS = 8, FIRST_MONITOR_AND_WORKER = 3 };

static uint32_t blocked, released;

static void block_until_all_do(intptr_t unused)
{
    (void)unused;
    long tid = sys(gettid);
    task_hand_off();
    check(!carrier_self()->worker);
    fetch_add(&blocked, 1);
    kernel_wake(&blocked);
    for (uint32_t seen; (seen = load_acquire(&blocked)) < BLOCKERS;)
        kernel_wait(&blocked, seen, NEVER);
    check(sys(gettid) == tid);
}

Test(carrier, pool_grows_for_slow_calls_and_retires_when_idle)
{
    start_runtime(1);
    for (int round = 0; round < 2; round++) {
        blocked = 0;
        spawn_many(block_until_all_do, BLOCKERS);
        join_all();
        cr_assert_geq(runtime.pool.most_living, FIRST_MONITOR_AND_WORKER + BLOCKERS - 1);
        nap_until(round || living_carriers() == FIRST_MONITOR_AND_WORKER);
    }
    finish_runtime();
}

static void hand_off_often(intptr_t unused)
{
    (void)unused;
    for (int i = 0; i < 300; i++) {
        task_hand_off();
        nap_until(!list_is_empty(&runtime.pool.spares) || i == 0);
        task_yield();
    }
    check(runtime.pool.most_living < 100);
}

Test(carrier, spares_are_reused)
{
    run_task(1, hand_off_often);
}

static void stay_on_one_thread(intptr_t bind)
{
    if (bind)
        bind_self();
    long tid = sys(gettid);
    check(carrier_self() == task_self()->home);
    check(carrier_self()->role == CARRIER_BOUND);
    for (int i = 0; i < 10; i++) {
        task_yield();
        nap(50 * MICROSECOND);
        check(sys(gettid) == tid);
    }
}

static struct task *bind_other(struct task *task)
{
    lock_acquire(&task->lock);
    check(task_bind(task));
    lock_release(&task->lock);
    return task;
}

static bool any_is_bound(void)
{
    for_each_carrier (carrier)
        if (load_relaxed(&carrier->role) == CARRIER_BOUND)
            return true;
    return false;
}

static void finish_without_bound_carriers(void)
{
    join_all();
    nap_until(!any_is_bound());
    finish_runtime();
}

Test(carrier, bound_task_keeps_one_thread_which_ends_with_it)
{
    start_runtime(2);
    for (int i = 0; i < 5; i++) {
        spawn(stay_on_one_thread, true);
        task_launch(bind_other(prepare(stay_on_one_thread, false)));
    }
    finish_without_bound_carriers();
}

static void wait_then_stay(intptr_t unused)
{
    (void)unused;
    await_count(&released, 1);
    stay_on_one_thread(false);
}

Test(carrier, parked_task_is_moved_home_without_ending_its_wait)
{
    start_runtime(1);
    struct task *task = spawn(wait_then_stay, 0);
    await_parked(task);
    task_go_home(bind_other(task));
    nap_until(load_acquire(&task->park) == PARK_SLEEPING);
    count_up(&released);
    finish_without_bound_carriers();
}

static void spin_then_exit(intptr_t unused)
{
    (void)unused;
    count_up(&blocked);
    spin_until_count(&released, 1);
}

Test(carrier, home_is_dismissed_if_its_task_exits_on_the_way)
{
    start_runtime(1);
    struct task *task = spawn(spin_then_exit, 0);
    await_count(&blocked, 1);
    task_go_home(bind_other(task));
    count_up(&released);
    finish_without_bound_carriers();
}

static void bind_a_child(intptr_t unused)
{
    (void)unused;
    bind_self();
    long usual = sys(getpriority, 0, 0); /* 20 less the nice value */
    check(sys(setpriority, 0, 0, 20 - usual + 1) == 0);
    for (int i = 0; i < 4; i++)
        task_launch(bind_other(prepare(wait_then_stay, 0)));
    for_each_carrier (carrier) {
        int tid = load_acquire(&carrier->tid);
        long priority = tid && carrier != carrier_self() ? sys(getpriority, 0, tid) : -ESRCH;
        check(priority == usual || priority == -ESRCH);
    }
    count_up(&released);
}

Test(carrier, bound_task_passes_no_kernel_state_to_the_pool)
{
    run_task(1, bind_a_child);
}

Test(carrier, first_task_leaves_and_comes_home)
{
    start_runtime(2);
    for (int i = 0; i < 100; i++) {
        task_unbind();
        check(carrier_self() != runtime.pool.first);
        nap(10 * MICROSECOND);
        bind_self();
        check(sys(gettid) == task_self()->tid);
    }
    finish_runtime();
}

Test(carrier, task_with_a_reason_stays_bound)
{
    start_runtime(1);
    task_self()->bound_reason = 1;
    task_unbind();
    cr_assert_eq(carrier_self(), runtime.pool.first);
    finish_runtime();
}
