#include "runtime/runtime.h"

#include "runtime/futex.h"
#include "runtime/memory.h"
#include "runtime/monitor.h"
#include "runtime/reactor.h"

#include <linux/membarrier.h>

struct runtime runtime;

long runtime_init(const struct runtime_settings *settings)
{
    runtime = (struct runtime){
        .worker_limit = settings->seed ? 1 : settings->workers,
        .has_tls_instruction = settings->has_tls_instruction,
        .has_membarrier = sys(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0,
        .seeded = settings->seed,
        .random_state = settings->seed,
        .host = settings->host,
    };
    runtime.host.carrier_size = GREATER(runtime.host.carrier_size, sizeof(struct carrier));
    runtime.workers = memory_take(runtime.worker_limit * sizeof(struct worker));
    size_t slot_size = GREATER(runtime.host.task_size, sizeof(struct task));
    if (!runtime.workers || !task_table_init(slot_size, (int)sys(gettid)) || !futex_init() || !monitor_init())
        return -ENOMEM;
    long error = reactor_init(settings->epoll_fd, settings->token_fd);
    if (error)
        return error;
    struct task *task = task_allocate(NULL);
    struct carrier *carrier = task ? carrier_adopt_first() : NULL;
    if (!carrier)
        return -ENOMEM;
    carrier->task = task;
    carrier->tls = task->tls = cpu_tls();
    carrier->pinned = false;
    carrier->meter_start = 1; /* all of the thread's CPU time so far is this task's */
    task->carrier = task->home = carrier;
    task->park = PARK_AWAKE;
    task->tail = LONG_RUN; /* until it is known better */
    return 0;
}

long runtime_start(void)
{
    struct carrier *monitor;
    long error = carrier_start(CARRIER_SERVICE, monitor_run, &monitor);
    if (error)
        return error;
    return worker_start_another(1) ? 0 : -EAGAIN;
}

void runtime_stop(void)
{
    store_ordered(&runtime.stopping, true);
    carriers_send_away();
}

void runtime_release(void)
{
    cpu_set_carrier(NULL, runtime.has_tls_instruction);
    memory_release_all();
    runtime = (struct runtime){0};
}

void runtime_forget(void)
{
    memory_forget_all();
    runtime_release();
}

void runtime_sum_counters(struct counters *sum)
{
    for_each_carrier (carrier)
        counters_add(sum, &carrier->counters);
}

/* SplitMix64. */
uint32_t runtime_random(void)
{
    uint64_t x = fetch_add(&runtime.random_state, 0x9e3779b97f4a7c15ULL);
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
    return (uint32_t)((x ^ x >> 31) >> 32);
}
