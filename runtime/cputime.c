/* A task's CPU time. Reading a kernel thread's clock is a system call, too dear for every switch. So short
 * runs are estimated from the worker's samples, and the kernel's clock meters only runs without a worker
 * and tasks whose time somebody has asked for. */
#include "runtime/sched.h"

static uint64_t carrier_cpu_time(const struct carrier *carrier)
{
    enum { PER_THREAD_SCHEDULER_CLOCK = 6, TID_SHIFT = 3 };
    return clock_read((clockid_t)(~(unsigned)carrier->tid << TID_SHIFT | PER_THREAD_SCHEDULER_CLOCK));
}

NOINLINE void meter_begin(struct carrier *carrier)
{
    if (!carrier->restricted)
        store_relaxed(&carrier->meter_start, carrier_cpu_time(carrier) + 1);
}

NOINLINE void meter_end(struct carrier *carrier, struct task *task)
{
    uint64_t start = exchange(&carrier->meter_start, 0);
    if (!carrier->restricted)
        task->cpu_time += time_until(carrier_cpu_time(carrier), start);
}

/* The run that is under way began unmetered. It is timed, or else short. */
static void meter_own_run(struct carrier *carrier, struct task *task)
{
    struct worker *worker = carrier_pin(carrier);
    if (!carrier->meter_start) {
        meter_begin(carrier);
        if (worker && worker->slice_start)
            task->cpu_time += LESSER(clock_now() - worker->slice_start, carrier->meter_start);
    }
    carrier_unpin(carrier);
}

/* Another task may switch while this looks, so the answer is kept from going backwards. */
uint64_t task_cpu_time(struct task *task)
{
    store_relaxed(&task->metered, true);
    if (task == task_self())
        meter_own_run(carrier_self(), task);
    uint64_t finished = load_acquire(&task->cpu_time), total = finished;
    struct carrier *carrier = load_acquire(&task->carrier);
    uint64_t start = carrier ? load_acquire(&carrier->meter_start) : 0;
    if (start) {
        uint64_t running = time_until(carrier_cpu_time(carrier), start);
        if (load_acquire(&carrier->meter_start) == start && load_acquire(&carrier->task) == task)
            total += running;
    }
    total = GREATER(total, 1U);
    uint64_t reported = load_relaxed(&task->cpu_time_reported);
    while (reported < total && !compare_swap(&task->cpu_time_reported, &reported, total)) {
    }
    return GREATER(reported, total);
}
