#include "tests/runtime/harness.h"

#include <unistd.h>

SUITE(task);

static uint32_t ran;

static void count_run(intptr_t unused)
{
    (void)unused;
    fetch_add(&ran, 1);
}

Test(task, runs_each_task_once)
{
    start_runtime(4);
    spawn_many(count_run, 2000);
    join_all();
    cr_assert_eq(ran, 2000);
    cr_assert_eq(total_counters().spawns, 2000);
    finish_runtime();
}

Test(task, first_task_keeps_its_real_tid)
{
    start_runtime(1);
    cr_assert_eq(task_self()->tid, gettid());
    cr_assert_eq(task_find(gettid()), task_self());
    finish_runtime();
}

Test(task, tids_find_their_tasks_in_every_tier)
{
    enum { COUNT = 40000 };
    init_runtime((struct runtime_settings){.workers = 1});
    int wrong = 0, listed = 0;
    for (int i = 0; i < COUNT; i++) {
        struct task *task = task_allocate(NULL);
        wrong += task->tid < TASK_FIRST_TID || task->tid >= TASK_TID_LIMIT || task_find(task->tid) != task;
    }
    for_each_task (task)
        listed++;
    cr_assert_eq(wrong, 0);
    cr_assert_eq(listed, COUNT + 1);
}

Test(task, unknown_tids_find_nothing)
{
    init_runtime((struct runtime_settings){.workers = 1});
    const int tids[] = {0, -1, gettid() + 1, TASK_FIRST_TID, TASK_FIRST_TID + 1, TASK_TID_LIMIT, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(tids); i++)
        cr_assert_null(task_find_locked(tids[i]), "tid %d", tids[i]);
}

Test(task, reused_slot_gets_a_new_tid)
{
    init_runtime((struct runtime_settings){.workers = 1});
    struct task *slot = task_allocate(NULL);
    int wrong = 0;
    for (int i = 0; i < 200000; i++) {
        int old = slot->tid;
        task_abandon(slot);
        wrong += task_allocate(NULL) != slot || task_find(old) || task_find(slot->tid) != slot;
    }
    cr_assert_eq(wrong, 0);
}

static void spawn_in_turn(intptr_t unused)
{
    (void)unused;
    for (uint32_t i = 1; i <= 3000; i++) {
        spawn(count_run, 0);
        while (load_acquire(&ran) < i)
            task_yield();
    }
    check(task_table.slots < 1000);
}

Test(task, exited_tasks_give_their_slots_back)
{
    run_task(1, spawn_in_turn);
}

static __thread volatile intptr_t own_variable;

static void keep_own_variable(intptr_t index)
{
    check(own_variable == 0);
    for (intptr_t i = 0; i < 50; i++) {
        own_variable = index * 100 + i;
        if (i % 10)
            task_yield();
        else
            nap(10 * MICROSECOND);
        check(own_variable == index * 100 + i);
    }
    check(cpu_tls() == task_self()->tls);
}

static void run_with_own_variables(void)
{
    own_variable = -1;
    spawn_many(keep_own_variable, 50);
    finish_runtime();
    cr_assert_eq(own_variable, -1);
}

Test(task, each_has_its_own_tls)
{
    start_runtime(4);
    run_with_own_variables();
}

Test(task, each_has_its_own_tls_without_wrfsbase)
{
    start_runtime_with((struct runtime_settings){.workers = 4, .has_tls_instruction = false});
    run_with_own_variables();
}

static struct float_mode mode_numbered(intptr_t n)
{
    enum {
        MXCSR_DEFAULT = 0x1f80,
        MXCSR_ROUNDING = 13,
        X87_DEFAULT = 0x37f,
        X87_ROUNDING = 10,
        FLAGS = 0x3f
    };
    return (struct float_mode){MXCSR_DEFAULT | n % 4 << MXCSR_ROUNDING | (n & FLAGS),
                               X87_DEFAULT | n / 4 % 4 << X87_ROUNDING, n / 2 & FLAGS};
}

static void check_mode(intptr_t n)
{
    struct float_mode mode, expected = mode_numbered(n);
    float_mode_save(&mode);
    check(mode.mxcsr == expected.mxcsr);
    check(mode.x87_control == expected.x87_control);
    check(mode.x87_status == expected.x87_status);
}

static void keep_mode(intptr_t n)
{
    struct float_mode mode = mode_numbered(n);
    float_mode_load(&mode);
    spawn(check_mode, n);
    for (int i = 0; i < 20; i++) {
        if (i % 5)
            task_yield();
        else
            nap(10 * MICROSECOND);
        check_mode(n);
    }
}

Test(task, float_mode_is_kept_and_inherited)
{
    start_runtime(2);
    spawn_many(keep_mode, 64);
    finish_runtime();
}

__attribute__((target("general-regs-only"))) static void keep_vectors(intptr_t index)
{
    enum { WORDS = 32 };
    uint64_t before[WORDS], after[WORDS] = {0};
    for (int i = 0; i < WORDS; i++)
        before[i] = index * WORDS + i;
    __asm__ volatile(EACH_XMM "movups 16*\\n(%0), %%xmm\\n\n.endr" ::"r"(before) : "memory");
    for (int i = 0; i < 20; i++)
        task_yield();
    __asm__ volatile(EACH_XMM "movups %%xmm\\n, 16*\\n(%0)\n.endr" ::"r"(after) : "memory");
    for (int i = 0; i < WORDS; i++)
        check(after[i] == before[i]);
}

static void spawn_vector_users(intptr_t unused)
{
    (void)unused;
    spawn_many(keep_vectors, 16);
}

Test(task, vector_registers_survive_a_switch)
{
    run_task(2, spawn_vector_users);
}

static void compute_then_sleep(intptr_t unused)
{
    (void)unused;
    uint64_t last = task_cpu_time(task_self()), goal = last + 5 * MILLISECOND;
    while (last < goal) {
        uint64_t now = task_cpu_time(task_self());
        check(now >= last);
        last = now;
    }
    nap(200 * MILLISECOND);
    check(task_cpu_time(task_self()) - last < 100 * MILLISECOND);
}

Test(task, cpu_time_counts_running_and_not_sleeping)
{
    run_task(1, compute_then_sleep);
}

static uint32_t forgotten;

static void count_forgotten(struct task *task)
{
    forgotten += !task->tid;
}

Test(task, tidying_gives_back_whole_chunks_and_they_are_used_again)
{
    enum { COUNT = 4 * TASK_CHUNK_SLOTS - 1, KEPT = 2 * TASK_CHUNK_SLOTS };
    static struct task *tasks[COUNT];
    static int tids[COUNT];
    init_runtime((struct runtime_settings){.workers = 1});
    for (int i = 0; i < COUNT; i++) {
        tasks[i] = task_allocate(NULL);
        tids[i] = tasks[i]->tid;
    }
    for (int i = 0; i < COUNT; i++)
        if (i != KEPT)
            task_abandon(tasks[i]);
    task_table_tidy(count_forgotten);
    cr_assert_eq(forgotten, 2 * TASK_CHUNK_SLOTS);
    for (int i = 1; i < COUNT; i++) {
        struct task *task = task_allocate(NULL);
        cr_assert_eq(task_find(task->tid), task);
    }
    cr_assert_eq(task_table.slots, COUNT + 1);
    for (int i = 0; i < COUNT; i++)
        cr_assert_eq(task_find(tids[i]), i == KEPT ? tasks[i] : NULL);
}
