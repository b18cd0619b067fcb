#include "runtime/carrier.h"

#include "runtime/memory.h"
#include "runtime/monitor.h"
#include "runtime/sched.h"

#include <sched.h>
#include <signal.h>

#define SPARE_LIFE (2 * SECOND)
#define THREAD_FLAGS                                                                                         \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SIGHAND | CLONE_THREAD |                      \
     CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

static struct pool *const pool = &runtime.pool;

static void ring_doorbell(struct carrier *carrier)
{
    fetch_add(&carrier->doorbell, 1);
    if (carrier->role == CARRIER_FIRST && runtime.host.first_idle && runtime.host.kick)
        runtime.host.kick(carrier);
    else
        kernel_wake(&carrier->doorbell);
}

static void leave_spares(struct carrier *carrier)
{
    list_remove(&pool->spares, &carrier->link);
    carrier->spare = false;
}

static void join_spares(struct carrier *carrier)
{
    list_append(&pool->spares, &carrier->link);
    carrier->spare = true;
}

/* Call with the pool's lock held. The stack stays in use until the kernel clears `tid`. */
static _Noreturn void retire(struct carrier *carrier)
{
    carrier->role = CARRIER_GONE;
    list_append(&pool->gone, &carrier->link);
    pool->living--;
    lock_release(&pool->lock);
    for (;;)
        sys(exit, 0);
}

static bool has_work(struct carrier *carrier)
{
    return load_acquire(&carrier->worker) || load_acquire(&carrier->guest);
}

static void await_work(struct carrier *carrier)
{
    uint64_t deadline = NEVER;
    for (;;) {
        uint32_t rung = load_acquire(&carrier->doorbell);
        if (has_work(carrier))
            return;
        if (carrier->role == CARRIER_FIRST && runtime.host.first_idle) {
            runtime.host.first_idle();
            continue;
        }
        lock_acquire(&pool->lock);
        if (carrier->dismissed)
            retire(carrier);
        if (carrier->spare) {
            uint64_t now = clock_now();
            deadline = carrier->lasting ? NEVER : LESSER(deadline, now + SPARE_LIFE);
            if (now >= deadline || load_relaxed(&runtime.stopping)) {
                leave_spares(carrier);
                retire(carrier);
            }
        } else {
            deadline = NEVER;
        }
        lock_release(&pool->lock);
        kernel_wait(&carrier->doorbell, rung, deadline);
    }
}

/* The idle context. */
static _Noreturn void serve(void *argument)
{
    struct carrier *carrier = argument;
    sched_settle(carrier);
    for (;;) {
        await_work(carrier);
        struct task *guest = exchange(&carrier->guest, NULL);
        if (guest)
            sched_run(carrier, guest);
        while (carrier->worker) {
            struct task *task = worker_find_task(carrier->worker);
            if (task)
                sched_run(carrier, task);
            else
                carrier->worker = NULL;
        }
        lock_acquire(&pool->lock);
        if (carrier->role == CARRIER_POOL)
            join_spares(carrier);
        else if (carrier->role == CARRIER_BOUND)
            carrier->dismissed = true;
        lock_release(&pool->lock);
    }
}

static _Noreturn void begin(void *argument)
{
    struct carrier *carrier = argument;
    cpu_set_carrier(carrier, runtime.has_tls_instruction);
    float_mode_save(&carrier->float_mode);
    if (runtime.host.carrier_started)
        runtime.host.carrier_started(carrier);
    if (!carrier->service)
        serve(carrier);
    carrier->service();
    lock_acquire(&pool->lock);
    retire(carrier);
}

/* Call with the pool's lock held. The kernel clears `tid` a moment before it stops counting the thread, so
 * ask the kernel itself. */
static bool has_left(struct carrier *carrier)
{
    if (carrier->last_tid && !load_acquire(&carrier->tid) &&
        sys(tgkill, pool->first->tid, carrier->last_tid, 0) != 0)
        carrier->last_tid = 0;
    return !carrier->last_tid;
}

/* Call with the pool's lock held. Below the structure lie the idle stack and then the signal stack. */
static struct carrier *allocate(void)
{
    struct link *unused = NULL;
    list_for_each (link, &pool->gone) /* all of them, since the new thread may get one of their old tids */
        if (has_left(container_of(link, struct carrier, link)))
            unused = link;
    if (unused) {
        list_remove(&pool->gone, unused);
        return container_of(unused, struct carrier, link);
    }
    char *memory = memory_take((size_t)2 * CARRIER_STACK_BYTES + runtime.host.carrier_size);
    if (!memory)
        return NULL;
    struct carrier *carrier = (struct carrier *)(memory + (size_t)2 * CARRIER_STACK_BYTES);
    carrier->self = carrier;
    carrier->older = pool->newest;
    store_release(&pool->newest, carrier);
    return carrier;
}

static void reset(struct carrier *carrier, enum carrier_role role)
{
    carrier->role = role;
    carrier->inside = carrier->pinned = true;
    carrier->restricted = carrier->lasting = carrier->dismissed = false;
    carrier->tls = 0;
    carrier->meter_start = 0;
}

static void count_living(void)
{
    pool->living++;
    pool->most_living = GREATER(pool->most_living, pool->living);
}

struct carrier *carrier_adopt_first(void)
{
    struct carrier *carrier = allocate();
    if (!carrier)
        return NULL;
    reset(carrier, CARRIER_FIRST);
    carrier->tid = (int)sys(gettid);
    carrier->idle = context_make(carrier, serve, carrier);
    count_living();
    cpu_set_carrier(carrier, runtime.has_tls_instruction);
    return pool->first = carrier;
}

/* The thread starts with every signal blocked, since it has no stack for handlers yet. */
static long start_thread(struct carrier *carrier)
{
    uint64_t all = ~0ULL, before;
    sys(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    long tid = kernel_thread_start(THREAD_FLAGS, context_make(carrier, begin, carrier), &carrier->tid);
    sys(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return tid;
}

long carrier_start(enum carrier_role role, void (*service)(void), struct carrier **started)
{
    lock_acquire(&pool->lock);
    struct carrier *carrier = allocate();
    long result = -ENOMEM;
    if (carrier) {
        reset(carrier, role);
        carrier->service = service;
        carrier->restricted = carrier_self()->restricted;
        result = start_thread(carrier);
    }
    if (result > 0) {
        carrier->last_tid = (int)result;
        count_living();
        *started = carrier;
    } else if (carrier) {
        carrier->role = CARRIER_GONE;
        list_append(&pool->gone, &carrier->link);
    }
    lock_release(&pool->lock);
    return LESSER(result, 0);
}

static struct carrier *take_spare(enum carrier_role role)
{
    lock_acquire(&pool->lock);
    struct link *link = pool->spares.last;
    while (link && role == CARRIER_BOUND && container_of(link, struct carrier, link)->lasting)
        link = link->previous;
    struct carrier *carrier = link ? container_of(link, struct carrier, link) : NULL;
    if (carrier) {
        leave_spares(carrier);
        carrier->role = role;
    }
    lock_release(&pool->lock);
    return carrier;
}

void carrier_supply(void)
{
    for (; load_acquire(&pool->wanted); fetch_sub(&pool->wanted, 1)) {
        struct carrier *carrier = NULL;
        carrier_start(CARRIER_POOL, NULL, &carrier);
        if (!carrier)
            continue;
        lock_acquire(&pool->lock);
        join_spares(carrier);
        lock_release(&pool->lock);
        ring_doorbell(carrier);
    }
}

/* A bound task's kernel state must not reach the pool, so it has the monitor start the thread. */
static struct carrier *acquire_through_monitor(enum carrier_role role)
{
    enum { ATTEMPTS = 8 };
    struct carrier *carrier = NULL;
    for (int i = 0; i < ATTEMPTS && !carrier && !load_relaxed(&runtime.stopping); i++) {
        fetch_add(&pool->wanted, 1);
        monitor_summon();
        for (unsigned turns = 0; load_acquire(&pool->wanted) && !load_relaxed(&runtime.stopping);)
            back_off(&turns);
        carrier = take_spare(role);
    }
    return carrier;
}

struct carrier *carrier_acquire(enum carrier_role role)
{
    struct carrier *carrier = take_spare(role);
    if (carrier)
        return carrier;
    if (carrier_self()->role == CARRIER_BOUND || (task_self() && task_self()->bound_reason))
        return acquire_through_monitor(role);
    carrier_start(role, NULL, &carrier);
    return carrier;
}

void carrier_give_worker(struct carrier *carrier, struct worker *worker)
{
    store_release(&worker->carrier, carrier);
    store_release(&carrier->worker, worker);
    ring_doorbell(carrier);
}

void carrier_give_guest(struct carrier *carrier, struct task *task)
{
    store_release(&carrier->guest, task);
    ring_doorbell(carrier);
}

void carrier_dismiss(struct carrier *carrier)
{
    if (carrier->role != CARRIER_BOUND)
        return;
    lock_acquire(&pool->lock);
    carrier->dismissed = true;
    lock_release(&pool->lock);
    ring_doorbell(carrier);
}

static bool is_a_home(const struct carrier *carrier)
{
    for_each_task (task)
        if (load_acquire(&task->home) == carrier)
            return true;
    return false;
}

static bool any_must_leave(void)
{
    bool any = false;
    lock_acquire(&pool->lock);
    for_each_carrier (carrier)
        any = any || (carrier != carrier_self() && carrier != pool->first && !has_left(carrier) &&
                      !(carrier->role == CARRIER_BOUND && is_a_home(carrier)));
    lock_release(&pool->lock);
    return any;
}

static void rouse_all(void)
{
    worker_rouse_one();
    for_each_carrier (carrier) {
        if (load_relaxed(&carrier->spare))
            ring_doorbell(carrier);
        else if (load_relaxed(&carrier->role) == CARRIER_SERVICE && carrier->service != monitor_run &&
                 runtime.host.kick)
            runtime.host.kick(carrier);
    }
}

void carriers_send_away(void)
{
    for (unsigned turns = 0; any_must_leave(); back_off(&turns)) {
        monitor_summon();
        if (!carrier_self()->restricted)
            rouse_all();
    }
}
