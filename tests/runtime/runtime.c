#include "tests/runtime/harness.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE(runtime);

static uint32_t ran;

static void hand_off_and_count(intptr_t index)
{
    task_hand_off();
    if (index == 1)
        bind_self();
    fetch_add(&ran, 1);
}

static nlink_t kernel_threads(void)
{
    struct stat status;
    return stat("/proc/self/task", &status) == 0 ? status.st_nlink - 2 : 0;
}

Test(runtime, init_starts_no_thread)
{
    nlink_t before = kernel_threads();
    init_runtime((struct runtime_settings){.workers = 4});
    cr_assert_eq(kernel_threads(), before);
    finish_runtime();
}

Test(runtime, stop_leaves_no_thread_and_it_can_start_again)
{
    enum { ROUNDS = 200, TASKS = 6 };
    nlink_t before = kernel_threads();
    for (int round = 0; round < ROUNDS; round++) {
        start_runtime(4);
        spawn_many(hand_off_and_count, TASKS);
        join_all();
        while (task_after(task_self()))
            sys(sched_yield);
        runtime_stop();
        cr_assert_eq(kernel_threads(), before, "round %d", round);
        finish_runtime();
    }
    cr_assert_eq(ran, ROUNDS * TASKS);
}

/* Criterion cannot be used here. */
static bool runs_a_task_after_fork(void)
{
    alarm(TIME_LIMIT);
    runtime_forget();
    uint32_t before = ran;
    if (try_init_runtime((struct runtime_settings){.workers = 2}) || runtime_start())
        return false;
    spawn(hand_off_and_count, 0);
    nap_until(load_acquire(&ran) > before);
    return task_self()->tid == getpid();
}

Test(runtime, forked_child_starts_afresh)
{
    start_runtime(2);
    spawn_many(hand_off_and_count, 4);
    join_all();
    runtime_stop();
    forget_all_frames();
    pid_t child = fork();
    if (!child)
        _exit(!runs_a_task_after_fork());
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
    finish_runtime();
}
