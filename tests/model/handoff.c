/* The monitor, and workers that move between carriers. */
#include "tests/model/scenario.h"

static void start_with_monitor(uint32_t workers)
{
    init_runtime(workers);
    check(runtime_start() == 0);
}

static uint32_t released;

static void release(void)
{
    set_flag(&released);
}

static void run_long(void)
{
    stall_until_set(&released);
}

static void run_long_before_another(void)
{
    spawn(release);
    run_long();
    task_yield();
}

SCENARIO(monitor_starts_beside_a_long_runner, 2)
{
    start_with_monitor(1);
    spawn(run_long_before_another);
    join_all();
}

/* Blocks until the monitor next wakes, so that the two race. */
static void stall_with_the_monitor(void)
{
    settle_down();
    uint64_t look = model_next_deadline();
    if (look != NEVER)
        stall_until(look);
}

SCENARIO(monitor_falls_asleep_as_a_long_runner_arrives, 2)
{
    start_with_monitor(1);
    stall_with_the_monitor();
    spawn(run_long_before_another);
    join_all();
}

SCENARIO(second_worker_starts_while_the_monitor_sleeps, 1)
{
    start_with_monitor(2);
    stall_with_the_monitor();
    spawn(run_long_before_another);
    spawn(run_long);
    join_all();
}

SCENARIO(restricted_carrier_wakes_through_the_monitor, 2)
{
    start_with_monitor(1);
    stall_with_the_monitor();
    carrier_self()->restricted = true;
    spawn(release);
    join_all();
}

static void wait_until_bound(void)
{
    check(task_wait(NULL, NEVER, WAIT_SIGNAL, 0) == WAIT_INTERRUPTED);
    task_attend(task_self());
    check(carrier_self()->role == CARRIER_BOUND);
}

SCENARIO(bound_task_gets_a_carrier_through_the_monitor, 1)
{
    start_with_monitor(1);
    stall_with_the_monitor();
    task_self()->bound_reason = 1;
    struct task *task = spawn(wait_until_bound);
    check(bind_task(task));
    task_interrupt(task, ATTEND_HOST);
    join_all();
}

/* Returns whether it still had its worker. */
static bool use_the_worker(void)
{
    struct carrier *carrier = carrier_self();
    struct worker *worker = carrier_pin(carrier);
    check(!worker || load_acquire(&worker->carrier) == carrier);
    carrier_unpin(carrier);
    return worker;
}

static void pin_at_every_look(void)
{
    for (int look = 0; look < 3 && use_the_worker(); look++)
        stall_with_the_monitor();
}

static void race_with_the_monitor(void (*body)(void))
{
    start_with_monitor(1);
    settle_down();
    spawn(body);
    join_all();
}

SCENARIO(retake_races_with_a_pin, 2)
{
    race_with_the_monitor(pin_at_every_look);
}

SCENARIO(retake_races_with_a_pin_without_membarrier, 2)
{
    kernel_has_membarrier = false;
    race_with_the_monitor(pin_at_every_look);
}

static void stall_until_the_retake(void)
{
    spawn(release);
    stall_with_the_monitor();
    stall_with_the_monitor();
}

SCENARIO(retake_races_with_an_exit, 2)
{
    race_with_the_monitor(stall_until_the_retake);
}

static void stall_then_sleep(void)
{
    stall_until_the_retake();
    check(task_wait(NULL, clock_now() + MICROSECOND, WAIT_SLEEP, 0) == WAIT_TIMED_OUT);
}

SCENARIO(retake_races_with_a_sleep, 2)
{
    race_with_the_monitor(stall_then_sleep);
}

static void stall_then_hand_off(void)
{
    stall_until_the_retake();
    task_hand_off();
    stall_until_set(&released);
}

SCENARIO(retake_races_with_a_hand_off, 2)
{
    race_with_the_monitor(stall_then_hand_off);
}

static void hand_off_twice(void)
{
    for (int i = 0; i < 2; i++) {
        task_hand_off();
        check(!use_the_worker());
        task_yield();
    }
}

SCENARIO(hand_offs_reuse_the_spare, 2)
{
    start_workers(1);
    spawn(hand_off_twice);
    join_all();
}

static void hand_off(void)
{
    task_hand_off();
}

SCENARIO(stop_leaves_no_thread, 1)
{
    race_with_the_monitor(hand_off);
    runtime_stop();
    check(kernel_thread_count() == 1);
}
