/* Tasks that park, and workers that sleep. */
#include "tests/model/scenario.h"

static bool done[2];
static struct task *waiter;

static void wait_twice(void)
{
    for (int i = 0; i < 2; i++)
        check(task_wait(&done[i], NEVER, WAIT_POLL, 0) == WAIT_WOKEN);
}

static void wake_twice(void)
{
    for (int i = 0; i < 2; i++) {
        store_release(&done[i], true);
        task_wake(waiter);
    }
}

SCENARIO(wake_from_outside_as_the_worker_falls_asleep, 4)
{
    start_workers(1);
    waiter = spawn(wait_twice);
    wake_twice();
    join_all();
}

SCENARIO(wake_from_another_worker, 2)
{
    start_workers(2);
    waiter = spawn(wait_twice);
    spawn(wake_twice);
    join_all();
}

SCENARIO(wake_of_a_bound_task, 3)
{
    start_workers(1);
    waiter = task_self();
    spawn(wake_twice);
    wait_twice();
}

static void yield(void)
{
    task_yield();
}

static void spawn_and_wait(void)
{
    spawn(yield);
    wait_twice();
}

SCENARIO(wake_during_a_direct_switch, 3)
{
    start_workers(1);
    waiter = spawn(spawn_and_wait);
    wake_twice();
    join_all();
}

static void wait_for_interrupt(void)
{
    task_yield();
    check(task_wait(NULL, NEVER, WAIT_SIGNAL, 0) == WAIT_INTERRUPTED);
}

SCENARIO(interrupt_reaches_a_task_wherever_it_is, 3)
{
    start_workers(1);
    struct task *task = spawn(wait_for_interrupt);
    task_wake(task);
    task_interrupt(task, ATTEND_HOST);
    join_all();
}

/* As the host does on its way back to the program. */
static void run_until_interrupted(void)
{
    spawn(yield);
    task_yield();
    if (!load_relaxed(&task_self()->attention))
        stall_until_set(&was_kicked);
}

SCENARIO(resuming_task_sees_an_interrupt_or_is_kicked, 3)
{
    start_workers(1);
    task_interrupt(spawn(run_until_interrupted), ATTEND_HOST);
    join_all();
}

static void wait_and_be_home(void)
{
    wait_twice();
    task_attend(task_self());
    check(carrier_self() == task_self()->home);
}

SCENARIO(binding_a_waiting_task, 2)
{
    start_workers(1);
    waiter = spawn(wait_and_be_home);
    check(bind_task(waiter));
    wake_twice();
    join_all();
}

SCENARIO(binding_a_task_that_exits_then_stopping, 2)
{
    start_workers(1);
    struct task *task = spawn(yield);
    bind_task(task);
    while (load_acquire(&task->tid))
        cpu_relax();
    runtime_stop();
    check(kernel_thread_count() == 1);
}

SCENARIO(first_task_leaves_and_comes_home, 3)
{
    start_workers(1);
    task_unbind();
    check(bind_task(task_self()));
    check(model_self() == 0);
}
