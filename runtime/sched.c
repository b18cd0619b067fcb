#include "runtime/sched.h"

NOINLINE void carrier_await_verdict(struct carrier *carrier)
{
    for (unsigned turns = 0; load_acquire(&carrier->revoking);)
        back_off(&turns);
}

static void queue_at_back(struct worker *worker, struct task *task)
{
    if (worker)
        worker_push_back(worker, task);
    else
        worker_push_remote(task);
}

static inline void enter(struct carrier *carrier, struct task *task)
{
    store_relaxed(&task->park, PARK_AWAKE);
    store_relaxed(&task->carrier, carrier);
    carrier->task = task;
    carrier->budget = TASK_BUDGET;
    if (task->tls != carrier->tls) {
        carrier->tls = task->tls;
        cpu_set_tls(task->tls, runtime.has_tls_instruction);
    }
    if (likely(carrier->worker))
        worker_begin_run(carrier->worker, task);
    if (unlikely(task->metered || !carrier->worker))
        meter_begin(carrier);
    trace(TRACE_RUN, task->tid, 0, 0);
}

static NOINLINE void settle_otherwise(struct carrier *carrier, struct task *task, enum departure departure)
{
    if (departure == DEPART_YIELD) {
        queue_at_back(carrier->worker, task);
    } else if (departure == DEPART_MOVE) {
        carrier_give_guest(task->home, task);
    } else {
        if (runtime.host.task_exited)
            runtime.host.task_exited(task);
        task_free(carrier->worker ? &carrier->worker->tasks : NULL, task);
        return;
    }
    full_fence();
}

/* Only now is the departed task's context saved, so only now may others resume it. If a task has just been
 * entered, the fence in each branch also orders the stores of `enter` before whatever it reads next. */
static inline void settle(struct carrier *carrier)
{
    struct task *task = carrier->previous;
    enum departure departure = carrier->departure;
    if (departure == DEPART_NONE)
        return;
    carrier->departure = DEPART_NONE;
    store_relaxed(&task->carrier, NULL);
    uint32_t awake = PARK_AWAKE;
    if (unlikely(departure != DEPART_PARK))
        settle_otherwise(carrier, task, departure);
    else if (unlikely(!compare_swap(&task->park, &awake, PARK_PARKED)))
        queue_at_back(carrier->worker, task);
}

void sched_settle(struct carrier *carrier)
{
    settle(carrier);
}

void sched_run(struct carrier *carrier, struct task *task)
{
    enter(carrier, task);
    full_fence();
    context_switch(&carrier->idle, task->context);
    settle(carrier);
}

/* Call pinned. Returns the context to switch to. */
static inline struct context *choose_successor(struct carrier *carrier, struct task *task,
                                               enum departure departure)
{
    struct worker *worker = carrier->worker;
    struct task *next = NULL;
    if (likely(worker)) {
        worker_end_run(worker, task);
        if (departure != DEPART_EXIT)
            next = worker_pop(worker);
    }
    if (unlikely(carrier->meter_start))
        meter_end(carrier, task);
    carrier->previous = task;
    carrier->departure = departure;
    if (!next) {
        carrier->task = NULL;
        return carrier->idle;
    }
    enter(carrier, next);
    return next->context;
}

/* Call pinned. Returns unpinned, perhaps on another carrier. */
static inline void depart(struct carrier *carrier, struct task *task, enum departure departure)
{
    struct float_state floats;
    float_save(&floats);
    float_mode_copy(&carrier->float_mode, &floats.mode);
    context_switch(&task->context, choose_successor(carrier, task, departure));
    carrier = carrier_self();
    settle(carrier);
    float_restore(&floats, &carrier->float_mode);
    carrier_unpin(carrier);
}

/* Lies at the top of a new task's stack. */
struct birth {
    struct float_mode float_mode;
    struct task *task;
};

static void begin_task(void *argument)
{
    const struct birth *birth = argument;
    struct carrier *carrier = carrier_self();
    settle(carrier);
    if (unlikely(__builtin_memcmp(&birth->float_mode, &carrier->float_mode, sizeof birth->float_mode)))
        float_mode_load(&birth->float_mode);
    carrier_unpin(carrier);
    birth->task->entry(birth->task);
    task_exit();
}

struct task *task_create(void (*entry)(struct task *), void *stack_top, uintptr_t tls)
{
    struct carrier *carrier = carrier_self();
    struct worker *worker = carrier_pin(carrier);
    struct task *task = task_allocate(worker ? &worker->tasks : NULL);
    carrier_unpin(carrier);
    if (!task)
        return NULL;
    struct birth *birth = (struct birth *)((uintptr_t)stack_top & -16UL) - 1;
    float_mode_save(&birth->float_mode);
    birth->task = task;
    task->context = context_make(birth, begin_task, birth);
    task->entry = entry;
    task->tls = tls;
    __builtin_memcpy(task->name, carrier->task->name, sizeof task->name);
    return task;
}

static inline void make_ready(struct task *task, bool next)
{
    struct carrier *carrier = carrier_self();
    struct worker *worker = carrier_pin(carrier);
    if (likely(worker && next))
        worker_push_next(worker, task, carrier->task);
    else
        queue_at_back(worker, task);
    carrier_unpin(carrier);
}

void task_launch(struct task *task)
{
    carrier_self()->counters.spawns++;
    trace(TRACE_SPAWN, task->tid, 0, task_self()->tid);
    if (unlikely(task->home))
        carrier_give_guest(task->home, task);
    else
        make_ready(task, true);
}

void task_pace_launches(void)
{
    enum { FEW = 32 };
    struct carrier *carrier = carrier_self();
    const struct worker *worker = load_relaxed(&carrier->worker);
    if (worker && ring_length(&worker->ring) < FEW)
        carrier->budget -= TASK_BUDGET / (FEW / 2);
    task_spend_budget();
}

static void give_up_tid(struct task *task)
{
    lock_acquire(&task->lock);
    store_relaxed(&task->tid, 0);
    lock_release(&task->lock);
}

void task_abandon(struct task *task)
{
    give_up_tid(task);
    task_free(NULL, task);
}

_Noreturn void task_exit(void)
{
    struct carrier *carrier = carrier_self();
    struct task *task = carrier->task;
    trace(TRACE_EXIT, task->tid, 0, 0);
    give_up_tid(task);
    if (unlikely(task->home) && task->home != carrier)
        carrier_dismiss(task->home);
    float_mode_save(&carrier->float_mode);
    carrier_pin(carrier);
    context_switch(&task->context, choose_successor(carrier, task, DEPART_EXIT));
    __builtin_unreachable();
}

/* Returns whether the task was waiting. */
static inline bool wake(struct task *task, bool next)
{
    uint32_t was = exchange(&task->park, PARK_NOTIFIED);
    if (was < PARK_PARKED)
        return false;
    trace(TRACE_WAKE, task->tid, 0, task_self() ? task_self()->tid : 0);
    if (likely(was == PARK_PARKED))
        make_ready(task, next);
    else
        kernel_wake(&task->park);
    return true;
}

void task_wake(struct task *task)
{
    wake(task, true);
}

NOINLINE void task_wake_later(struct task *task)
{
    wake(task, false);
}

void task_interrupt(struct task *task, uint32_t attention)
{
    fetch_or(&task->attention, attention);
    if (task == task_self() || wake(task, true))
        return;
    struct carrier *carrier = load_ordered(&task->carrier);
    if (carrier && runtime.host.kick)
        runtime.host.kick(carrier);
}

static NOINLINE void depart_ready(struct carrier *carrier, struct task *task, enum departure departure)
{
    trace(TRACE_YIELD, task->tid, 0, 0);
    depart(carrier, task, departure);
}

NOINLINE bool task_yield(void)
{
    struct carrier *carrier = carrier_self();
    struct task *task = carrier->task;
    carrier->budget = TASK_BUDGET;
    if (task->home == carrier)
        return false;
    struct worker *worker = carrier_pin(carrier);
    if (worker && worker_is_undisturbed(worker)) {
        store_relaxed(&worker->tick, worker->tick + 1);
        carrier_unpin(carrier);
        return false;
    }
    if (worker && inject_length(&runtime.inject) && !ring_length(&worker->ring))
        worker->chores_due = true;
    depart_ready(carrier, task, DEPART_YIELD);
    return true;
}

NOINLINE void task_review_turn(void)
{
    struct carrier *carrier = carrier_self();
    struct worker *worker = carrier_pin(carrier);
    bool is_over = worker && worker_end_turn(worker);
    carrier_unpin(carrier);
    if (is_over)
        task_yield();
}

void task_attend(struct task *task)
{
    enum { MINE = ATTEND_MOVE | ATTEND_YIELD };
    if (!(load_relaxed(&task->attention) & MINE))
        return;
    uint32_t attention = fetch_and(&task->attention, ~(uint32_t)MINE);
    struct carrier *carrier = carrier_self(), *home = load_acquire(&task->home);
    if (home && home != carrier) {
        carrier_pin(carrier);
        depart_ready(carrier, task, DEPART_MOVE);
        if (runtime.host.task_bound)
            runtime.host.task_bound(task);
    } else if (attention & ATTEND_YIELD) {
        task_yield();
    }
}

struct carrier *task_bind(struct task *task)
{
    if (!task->home)
        store_ordered(&task->home, task->slot ? carrier_acquire(CARRIER_BOUND) : runtime.pool.first);
    return task->home;
}

void task_go_home(struct task *task)
{
    if (load_relaxed(&task->carrier) != load_relaxed(&task->home))
        task_interrupt(task, ATTEND_MOVE);
    if (task == task_self())
        task_attend(task);
}

void task_unbind(void)
{
    struct carrier *carrier = carrier_self();
    struct task *task = carrier->task;
    lock_acquire(&task->lock);
    bool leaving = !task->bound_reason;
    if (leaving)
        task->home = NULL;
    lock_release(&task->lock);
    if (!leaving)
        return;
    carrier_pin(carrier);
    depart_ready(carrier, task, DEPART_YIELD);
    if (load_acquire(&task->home))
        task_go_home(task);
}

bool task_hand_off(void)
{
    struct carrier *carrier = carrier_self();
    struct worker *worker = carrier_pin(carrier);
    struct carrier *spare = worker ? carrier_acquire(CARRIER_POOL) : NULL;
    if (spare) {
        trace(TRACE_HANDOFF, carrier->task->tid, worker->index, 0);
        carrier->counters.handoffs++;
        worker_end_run(worker, carrier->task);
        store_relaxed(&carrier->worker, NULL);
        carrier_give_worker(spare, worker);
        if (!carrier->meter_start)
            meter_begin(carrier);
    }
    carrier_unpin(carrier);
    return spare;
}

static NOINLINE bool sleep_bound(struct carrier *carrier, struct task *task, uint64_t deadline)
{
    uint32_t awake = PARK_AWAKE;
    bool in_time = true;
    if (compare_swap(&task->park, &awake, PARK_SLEEPING)) {
        task->since = clock_now();
        carrier->counters.parks++;
        trace(TRACE_PARK, task->tid, task->wait_kind, task->wait_object);
        in_time = kernel_wait(&task->park, PARK_SLEEPING, deadline);
        trace(TRACE_RUN, task->tid, 0, 0);
    }
    store_ordered(&task->park, PARK_AWAKE);
    return in_time;
}

/* May return for no reason. Returns false only once the deadline has passed. */
static inline bool park(struct task *task, uint64_t deadline)
{
    struct carrier *carrier = carrier_self();
    if (unlikely(task->home == carrier))
        return sleep_bound(carrier, task, deadline);
    if (unlikely(load_relaxed(&task->park) == PARK_NOTIFIED)) {
        store_ordered(&task->park, PARK_AWAKE);
        return true;
    }
    struct worker *worker = carrier_pin(carrier);
    if (deadline != NEVER) {
        if (unlikely(!worker)) { /* it needs a wheel, so it rejoins a worker first */
            depart_ready(carrier, task, DEPART_YIELD);
            return true;
        }
        wheel_add(&worker->wheel, &task->timer, task, deadline);
    }
    task->since = worker ? worker->now : clock_now();
    carrier->counters.parks++;
    trace(TRACE_PARK, task->tid, task->wait_kind, task->wait_object);
    depart(carrier, task, DEPART_PARK);
    if (deadline == NEVER)
        return true;
    wheel_cancel(&worker->wheel, &task->timer);
    return !task->timer.fired;
}

static NOINLINE bool must_stop_waiting(struct task *task)
{
    task_attend(task);
    return load_relaxed(&task->attention) >= ATTEND_HOST && runtime.host.interrupted(task);
}

enum wait_result task_wait(const bool *done, uint64_t deadline, enum wait_kind kind, uintptr_t object)
{
    struct task *task = task_self();
    task->wait_kind = kind;
    task->wait_object = object;
    task->wait_deadline = deadline;
    enum wait_result result = WAIT_WOKEN;
    while (!done || !load_acquire(done)) {
        if (unlikely(load_relaxed(&task->attention))) {
            if (must_stop_waiting(task)) {
                result = WAIT_INTERRUPTED;
                break;
            }
            continue; /* attending may have switched, and so used up a wake-up */
        }
        if (!park(task, deadline)) {
            result = WAIT_TIMED_OUT;
            break;
        }
    }
    task->wait_kind = WAIT_NONE;
    return result;
}
