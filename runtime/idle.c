/* What a worker does between tasks: its chores, stealing, and sleeping. */
#include "runtime/monitor.h"
#include "runtime/reactor.h"
#include "runtime/sched.h"

/* Events to take at once; or as many as there are ready tasks, so that those cannot crowd out I/O. */
enum { LEAST_POLL = 64 };

static struct idle *const idle = &runtime.idle;

bool worker_start_another(uint32_t limit)
{
    if (exchange(&idle->starting, true))
        return false;
    uint32_t index = runtime.workers_started;
    struct carrier *carrier = index < limit ? carrier_acquire(CARRIER_POOL) : NULL;
    if (carrier) {
        struct worker *worker = &runtime.workers[index];
        worker->index = index;
        worker->random = index + 1;
        worker->started_at = worker->now = clock_now();
        wheel_init(&worker->wheel, worker->now);
        store_release(&runtime.workers_started, index + 1);
        carrier_give_worker(carrier, worker);
    }
    store_release(&idle->starting, false);
    return carrier;
}

static void send_token(void)
{
    for (uint32_t i = 0; i < load_acquire(&runtime.workers_started); i++) {
        uint32_t *standing_by = &runtime.workers[i].standing_by;
        if (load_ordered(standing_by) && exchange(standing_by, false)) {
            kernel_wake(standing_by);
            return;
        }
    }
    reactor_send_token();
}

/* At most one token is under way, and none while a worker is searching: a searcher that finds work passes
 * the call on, and one that finds none looks again after it has counted itself asleep. */
NOINLINE void worker_rouse_one(void)
{
    struct carrier *carrier = carrier_self();
    if (!load_ordered(&idle->sleepers)) {
        if (load_relaxed(&runtime.workers_started) < runtime.worker_limit && carrier->role == CARRIER_POOL &&
            !load_relaxed(&runtime.stopping))
            worker_start_another(runtime.worker_limit);
    } else if (unlikely(carrier->restricted)) {
        monitor_summon();
    } else if (!load_ordered(&idle->searchers) && !load_ordered(&idle->token_sent) &&
               !exchange(&idle->token_sent, true)) {
        send_token();
    }
}

NOINLINE void worker_call_listener(struct worker *worker)
{
    if (!worker->absorbed)
        store_ordered(&worker->absorbed, true);
    if (load_ordered(&idle->sleepers) && !load_ordered(&idle->listeners))
        worker_rouse_one();
}

static void queue_batch(struct worker *worker, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        ring_push(&worker->ring, worker->batch[i]);
}

static void take_injected(struct worker *worker)
{
    uint32_t waiting = inject_length(&runtime.inject);
    if (!waiting)
        return;
    worker_make_room(worker);
    uint32_t room = RING_SLOTS - ring_length(&worker->ring);
    uint32_t share = LESSER((waiting - 1) / runtime.worker_limit + 1, LESSER(room, RING_SLOTS / 2U));
    queue_batch(worker, inject_take(&runtime.inject, worker->batch, share));
    if (inject_length(&runtime.inject))
        worker_rouse_one();
}

/* Waking for timers costs as much as running dozens of tasks, and natively each timer would cost a wake-up
 * of its own. So after firing several, a worker may sleep for as long as those would have taken, and gather
 * more. This changes nothing for timers that lie further apart. */
static void fire_timers(struct worker *worker)
{
    enum { NATIVE_WAKE_UP = 8 * MICROSECOND, LONGEST_GATHERING = 500 * MICROSECOND };
    while (worker->now >= wheel_next(&worker->wheel)) {
        struct task *due[64];
        size_t count = wheel_expire(&worker->wheel, worker->now, due, COUNT_OF(due));
        for (size_t i = 0; i < count; i++)
            task_prefetch_pages(due[i]);
        for (size_t i = 0; i < count; i++)
            task_wake_later(due[i]);
        worker->gather_until = LESSER(GREATER(worker->gather_until, worker->now) + count * NATIVE_WAKE_UP,
                                      worker->now + LONGEST_GATHERING);
    }
}

static uint32_t count_ready(const struct worker *worker)
{
    return ring_length(&worker->ring) + inject_length(&runtime.inject) / runtime.worker_limit;
}

static void dispatch(struct worker *worker, const struct reactor_batch *batch)
{
    worker->polled_at = worker->now;
    if (reactor_dispatch(batch))
        store_ordered(&idle->token_sent, false);
    worker->poll_tick = worker->tick + count_ready(worker);
}

static bool offers_work(const struct worker *victim)
{
    return load_ordered(&victim->sharing) && ring_length(&victim->ring);
}

static bool is_work_offered(void)
{
    for (uint32_t i = 0; i < load_acquire(&runtime.workers_started); i++)
        if (offers_work(&runtime.workers[i]))
            return true;
    return false;
}

/* When the first task of a ring became ready, or NEVER. */
static uint64_t oldest_in(const struct worker *worker)
{
    const struct task *first = ring_length(&worker->ring) ? ring_peek(&worker->ring, 0) : NULL;
    return first ? load_relaxed(&first->since) : NEVER;
}

/* From a worker whose first task became ready no later than `before`. */
static bool steal_from_any(struct worker *worker, uint64_t before)
{
    uint32_t count = load_acquire(&runtime.workers_started);
    worker->random = worker->random * 1664525 + 1013904223;
    for (uint32_t i = 0, first = worker->random >> 16; i < count; i++) {
        struct worker *victim = &runtime.workers[(first + i) % count];
        bool is_worth_it = offers_work(victim) && oldest_in(victim) <= before;
        uint32_t taken = is_worth_it ? ring_take_half(&victim->ring, worker->batch) : 0;
        if (taken) {
            queue_batch(worker, taken);
            carrier_self()->counters.steals++;
            trace(TRACE_STEAL, 0, victim->index, taken);
            return true;
        }
    }
    return false;
}

static bool steal(struct worker *worker)
{
    if (!is_work_offered() || 2 * load_relaxed(&idle->searchers) >= runtime.worker_limit)
        return false;
    fetch_add(&idle->searchers, 1);
    bool stole = steal_from_any(worker, NEVER);
    fetch_sub(&idle->searchers, 1);
    if (stole && (inject_length(&runtime.inject) || is_work_offered()))
        worker_rouse_one();
    return stole;
}

/* The kernel may give another worker less of a core. So a busy worker steals too, from one whose tasks wait
 * twice as long as its own. */
static void even_out(struct worker *worker)
{
    enum { TOLERATED = MILLISECOND };
    uint64_t wait = 2 * time_until(worker->now, oldest_in(worker)) + TOLERATED;
    uint32_t own = ring_length(&worker->ring);
    if (own > RING_SLOTS / 2 || !steal_from_any(worker, time_until(worker->now, wait)))
        return;
    for (struct task *task; own-- && (task = ring_pop(&worker->ring));) /* the stolen go first */
        ring_push(&worker->ring, task);
}

static void do_chores(struct worker *worker)
{
    worker->chores_due = false;
    fire_timers(worker);
    if (worker_should_poll(worker) || runtime.seeded) {
        even_out(worker);
        struct reactor_batch batch;
        batch.count = 0;
        if (worker->lifo || ring_length(&worker->ring))
            worker_call_listener(worker);
        if (!load_relaxed(&idle->listeners)) /* one would have taken any event already */
            reactor_poll(&batch, GREATER(count_ready(worker), (uint32_t)LEAST_POLL), 0);
        dispatch(worker, &batch);
    }
    take_injected(worker);
}

/* The kernel may end an epoll wait a thousandth late, which it does not do to a sleep. */
static uint64_t timeout_for(uint64_t deadline)
{
    if (deadline == NEVER)
        return NEVER;
    uint64_t timeout = time_until(deadline, clock_now());
    return timeout < 50 * MILLISECOND ? timeout : timeout - timeout / 1000;
}

static bool is_any_absorbed(void)
{
    for (uint32_t i = 0; i < load_acquire(&runtime.workers_started); i++)
        if (load_ordered(&runtime.workers[i].absorbed))
            return true;
    return false;
}

/* Helping with short tasks pays only on a core that is free. Whoever else runs there may be their client. */
static void give_way(uint64_t deadline)
{
    enum { KERNEL_SLICE = 5 * MILLISECOND };
    if (inject_length(&runtime.inject) == 0 && !is_any_absorbed() && deadline > clock_now() + KERNEL_SLICE)
        sys(sched_yield);
}

/* The awake may meet a task that runs long without warning, so one of those that stand by wakes early. */
static void await_token(struct worker *worker, uint64_t deadline)
{
    bool is_sentry = !load_relaxed(&idle->has_sentry) && !exchange(&idle->has_sentry, true);
    kernel_wait(&worker->standing_by, true,
                is_sentry ? LESSER(deadline, worker->now + MILLISECOND) : deadline);
    if (is_sentry)
        store_relaxed(&idle->has_sentry, false);
}

/* The sentry may just have left its post. */
static void keep_a_sentry(void)
{
    if (load_relaxed(&idle->sleepers) && !load_relaxed(&idle->listeners) && !load_relaxed(&idle->has_sentry))
        worker_rouse_one();
}

/* While another worker is awake and polls often, events are left to it: waking for each would cost more than
 * it saves. Returns false if this worker must listen after all. */
static bool stand_by(struct worker *worker, struct reactor_batch *batch, uint64_t deadline)
{
    if (is_any_absorbed())
        return false;
    reactor_poll(batch, LEAST_POLL, 0);
    if (batch->count)
        return true;
    store_ordered(&worker->standing_by, true);
    bool is_spare = !load_ordered(&idle->token_sent) && !is_any_absorbed();
    if (is_spare)
        await_token(worker, deadline);
    if (exchange(&worker->standing_by, false))
        return is_spare;
    store_ordered(&idle->token_sent, false);
    give_way(deadline);
    return true;
}

static void sleep_until_needed(struct worker *worker)
{
    struct reactor_batch batch;
    batch.count = 0;
    worker->slept_at = worker->now;
    store_relaxed(&worker->asleep, true);
    bool is_last = fetch_add(&idle->sleepers, 1) + 1 == load_ordered(&runtime.workers_started);
    bool may_sleep = !inject_length(&runtime.inject) && !load_ordered(&runtime.stopping) &&
                     (load_ordered(&idle->searchers) || !is_work_offered());
    uint64_t deadline = GREATER(wheel_next(&worker->wheel), worker->gather_until);
    if (may_sleep && (is_last || !stand_by(worker, &batch, deadline))) {
        fetch_add(&idle->listeners, 1);
        reactor_poll(&batch, LEAST_POLL, timeout_for(deadline));
        fetch_sub(&idle->listeners, 1);
    }
    store_relaxed(&worker->asleep, false);
    fetch_sub(&idle->sleepers, 1);
    worker->now = clock_now();
    worker->time_asleep += worker->now - worker->slept_at;
    if (may_sleep)
        dispatch(worker, &batch);
}

/* With a seed there are chores after every run, which keeps the clock out of the schedule. */
static struct task *pop(struct worker *worker)
{
    if (likely(!runtime.seeded))
        return worker_pop(worker);
    worker->chores_due = true;
    return worker_pop_at_random(worker);
}

struct task *worker_find_task(struct worker *worker)
{
    if (worker->chores_due)
        do_chores(worker);
    struct task *task = pop(worker);
    if (task)
        return task;
    if (worker->sharing)
        store_relaxed(&worker->sharing, false);
    if (worker->absorbed)
        store_relaxed(&worker->absorbed, false);
    worker->now = clock_now();
    for (;;) {
        fire_timers(worker);
        take_injected(worker);
        task = pop(worker);
        if (!task && steal(worker))
            task = pop(worker);
        if (task) {
            monitor_resume();
            keep_a_sentry();
        }
        if (task || load_relaxed(&runtime.stopping))
            return task;
        sleep_until_needed(worker);
    }
}
