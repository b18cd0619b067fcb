#include "tests/runtime/harness.h"

SUITE(worker);

static struct worker worker;
static struct task tasks[2 * RING_SLOTS], short_runner;

/* The queues of a worker that nobody runs. */
static void init_worker(uint32_t workers)
{
    init_runtime((struct runtime_settings){.workers = workers});
    wheel_init(&worker.wheel, clock_now());
}

Test(worker, last_woken_task_runs_first)
{
    init_worker(1);
    for (int i = 0; i < 3; i++)
        worker_push_next(&worker, &tasks[i], &short_runner);
    cr_assert_eq(worker_pop(&worker), &tasks[2]);
    cr_assert_eq(worker_pop(&worker), &tasks[0]);
    cr_assert_eq(worker_pop(&worker), &tasks[1]);
    cr_assert_null(worker_pop(&worker));
}

/* Wakes a task again and again, as if it had parked at this time. Returns how often it ran before the ring
 * did. */
static int count_lifo_turns(uint64_t parked_at, int most)
{
    int turns = 0;
    worker_push_back(&worker, &tasks[0]);
    worker.lifo_began = worker.now;
    for (; turns < most; turns++) {
        tasks[1].since = parked_at;
        worker_push_next(&worker, &tasks[1], &short_runner);
        if (worker_pop(&worker) == &tasks[0])
            break;
    }
    return turns;
}

Test(worker, lifo_slot_gets_a_limited_number_of_turns)
{
    init_worker(1);
    int turns = count_lifo_turns(NEVER, 1000);
    cr_assert(turns > 1 && turns < 1000);
    cr_assert_eq(worker_pop(&worker), &tasks[1]);
}

Test(worker, tasks_that_waited_longer_than_the_ring_keep_their_turn)
{
    init_worker(1);
    cr_assert_eq(count_lifo_turns(1, 1000), 1000);
}

Test(worker, task_woken_by_a_long_runner_can_be_stolen)
{
    init_worker(2);
    struct task long_runner = {.tail = LONG_RUN}, *taken[RING_SLOTS / 2];
    worker_push_next(&worker, &tasks[0], &long_runner);
    cr_assert(worker.sharing);
    cr_assert_eq(ring_take_half(&worker.ring, taken), 1);
    cr_assert_eq(taken[0], &tasks[0]);
}

Test(worker, task_woken_by_a_long_runner_skips_a_longer_queue)
{
    init_worker(2);
    worker.mean_slice = LONG_RUN;
    worker_push_back(&worker, &tasks[0]);
    worker_push_back(&worker, &tasks[1]);
    worker_push_next(&worker, &tasks[2], &(struct task){.tail = LONG_RUN});
    cr_assert_eq(worker.lifo, &tasks[2]);
}

Test(worker, long_turn_ends_even_with_an_empty_queue_since_events_may_wait)
{
    init_worker(1);
    worker.slice_start = clock_now() - SECOND;
    cr_assert(worker_end_turn(&worker));
}

Test(worker, turn_with_several_calls_gets_timed)
{
    init_worker(1);
    worker_push_back(&worker, &tasks[0]);
    carrier_self()->budget = TASK_BUDGET;
    cr_assert_not(worker_end_turn(&worker) || worker.slice_start);
    carrier_self()->budget = TASK_BUDGET / 2;
    cr_assert(!worker_end_turn(&worker) && worker.slice_start);
}

/* What a worker with one task of its own runs first, when another has two that have waited this long. */
static struct task *first_beside_a_queue(uint64_t wait)
{
    init_runtime((struct runtime_settings){.workers = 2});
    runtime.workers_started = 2;
    struct worker *own = &runtime.workers[0], *other = &runtime.workers[1];
    own->now = clock_now();
    wheel_init(&own->wheel, own->now);
    for (int i = 0; i < 3; i++) {
        tasks[i].since = own->now - (i ? wait : 0);
        ring_push(i ? &other->ring : &own->ring, &tasks[i]);
    }
    own->chores_due = other->sharing = true;
    return worker_find_task(own);
}

Test(worker, busy_worker_relieves_one_that_lags)
{
    cr_assert_eq(first_beside_a_queue(SECOND), &tasks[1]);
}

Test(worker, busy_worker_leaves_alone_one_that_keeps_up)
{
    cr_assert_eq(first_beside_a_queue(0), &tasks[0]);
}

Test(worker, full_ring_overflows_into_the_inject_queue)
{
    init_worker(1);
    for (int i = 0; i <= RING_SLOTS; i++)
        worker_push_back(&worker, &tasks[i]);
    cr_assert_eq(ring_length(&worker.ring), RING_SLOTS / 2);
    worker_push_back(&worker, &tasks[RING_SLOTS + 1]);
    for (int i = 0; i < RING_SLOTS + 2; i++) {
        struct task *task = NULL;
        if (i >= RING_SLOTS / 2 && i < RING_SLOTS)
            task = worker_pop(&worker);
        else /* the older half, and then those that came while it waited */
            inject_take(&runtime.inject, &task, 1);
        cr_assert_eq(task, &tasks[i]);
    }
}

static uint32_t arrived, stop;

static void arrive(intptr_t unused)
{
    (void)unused;
    count_up(&arrived);
}

static void spawn_a_crowd(intptr_t unused)
{
    (void)unused;
    spawn_many(arrive, 10 * RING_SLOTS);
}

Test(worker, runs_more_tasks_than_a_ring_holds)
{
    run_task(1, spawn_a_crowd);
    run_task(4, spawn_a_crowd);
    cr_assert_eq(arrived, 20 * RING_SLOTS);
}

static uint32_t turns;

static void ping_pong(intptr_t side)
{
    for (uint32_t turn = side; !load_acquire(&stop); turn += 2) {
        await_count(&turns, turn);
        count_up(&turns);
    }
    count_up(&turns);
}

static void nap_and_arrive(intptr_t unused)
{
    nap(MILLISECOND);
    arrive(unused);
}

Test(worker, busy_pair_starves_neither_inject_queue_nor_timers)
{
    start_runtime(1);
    spawn_many(ping_pong, 2);
    nap_until(load_acquire(&turns) > 1000);
    spawn_many(nap_and_arrive, 10);
    await_count(&arrived, 10);
    store_release(&stop, 1);
    finish_runtime();
}

static void work_until_a_theft(intptr_t unused)
{
    (void)unused;
    while (!total_counters().steals) {
        for (uint64_t end = clock_now() + 100 * MICROSECOND; clock_now() < end;)
            cpu_relax();
        task_yield();
    }
}

static void spawn_work(intptr_t unused)
{
    (void)unused;
    spawn_many(work_until_a_theft, 8);
}

Test(worker, idle_worker_steals_from_a_busy_one)
{
    start_runtime(2);
    while (!total_counters().steals) {
        spawn(spawn_work, 0);
        nap(100 * MILLISECOND);
    }
    join_all();
    cr_assert_geq(runtime.workers_started, 2);
    finish_runtime();
}

enum { SEEDED_TASKS = 8, SEEDED_TURNS = 4 };
static uint64_t schedule;

static void sign_schedule(intptr_t index)
{
    for (int i = 0; i < SEEDED_TURNS; i++) {
        schedule = schedule * 31 + index;
        task_yield();
    }
}

static uint64_t order_for(uint64_t seed)
{
    init_runtime((struct runtime_settings){.workers = 1, .seed = seed});
    schedule = 0;
    spawn_many(sign_schedule, SEEDED_TASKS);
    cr_assert_eq(runtime_start(), 0);
    finish_runtime();
    return schedule;
}

Test(worker, seeds_give_different_orders)
{
    cr_assert_neq(order_for(1), order_for(2));
}
