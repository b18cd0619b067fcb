#include "cli/inspect/snapshot.h"

#include "cli/inspect/proc.h"

/* The runtime's structures are aligned to cache lines. */
static void *allocate(size_t size)
{
    enum { LINE = __alignof__(struct task) };
    void *memory = aligned_alloc(LINE, ROUND_UP(size + 1, LINE));
    if (!memory)
        g_error("out of memory");
    return memset(memory, 0, size);
}

static bool read_workers(struct snapshot *snapshot)
{
    enum { PLAUSIBLE_WORKERS = 1 << 12 };
    const struct runtime *copy = &snapshot->runtime;
    if (copy->workers_started > copy->worker_limit || copy->worker_limit > PLAUSIBLE_WORKERS)
        return false;
    snapshot->workers = allocate(copy->workers_started * sizeof(struct worker));
    for (uint32_t i = 0; i < copy->workers_started; i++)
        if (!target_read(snapshot->target, (uintptr_t)copy->workers + i * sizeof(struct worker),
                         &snapshot->workers[i], offsetof(struct worker, wheel)))
            return false;
    return true;
}

static bool read_carriers(struct snapshot *snapshot)
{
    const struct target *target = snapshot->target;
    g_autoptr(GHashTable) outer_tids = target->core ? NULL : proc_outer_tids(target->pid);
    for (struct carrier *address = snapshot->runtime.pool.newest; address;) {
        struct carrier_copy *copy = allocate(sizeof *copy);
        g_ptr_array_add(snapshot->carriers, copy);
        if (!target_fetch(target, address, &copy->carrier) || copy->carrier.self != address ||
            !g_hash_table_insert(snapshot->carrier_by_address, address, copy))
            return false;
        int tid = copy->carrier.tid;
        copy->outer_tid =
            outer_tids ? GPOINTER_TO_INT(g_hash_table_lookup(outer_tids, GINT_TO_POINTER(tid))) : tid;
        address = copy->carrier.older;
    }
    return snapshot->carriers->len;
}

static void fill_task(struct task_copy *task, const struct thread *thread)
{
    memcpy(&task->thread, thread, sizeof *thread);
    memcpy(task->name, thread->task.name, TASK_NAME_SIZE);
    task->copied_at = monotonic_now();
}

static void add_task(struct snapshot *snapshot, const struct thread *thread, uintptr_t address)
{
    struct task_copy *task = allocate(sizeof *task);
    task->address = address;
    fill_task(task, thread);
    g_ptr_array_add(snapshot->tasks, task);
    g_hash_table_insert(snapshot->task_by_tid, GINT_TO_POINTER(task_tid(task)), task);
    g_hash_table_insert(snapshot->task_by_tid_word, thread->clear_tid, task);
}

static bool read_chunk(struct snapshot *snapshot, const struct task_table *table, uint32_t first)
{
    static struct thread threads[TASK_CHUNK_SLOTS];
    uint32_t count = MIN(table->slots - first, (uint32_t)TASK_CHUNK_SLOTS);
    uintptr_t chunk, entry = (uintptr_t)table->chunks + first / TASK_CHUNK_SLOTS * sizeof chunk;
    if (!target_fetch(snapshot->target, entry, &chunk) ||
        !target_read(snapshot->target, chunk, threads, count * sizeof *threads))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (threads[i].task.slot != first + i && (threads[i].task.slot || threads[i].task.tid))
            return false;
        if (threads[i].task.tid)
            add_task(snapshot, &threads[i], chunk + i * sizeof *threads);
    }
    return true;
}

static bool read_tasks(struct snapshot *snapshot)
{
    struct task_table table;
    if (!target_fetch(snapshot->target, snapshot->state.task_table, &table) || !table.slots ||
        table.slots > TASK_MOST_SLOTS || table.slot_size != sizeof(struct thread))
        return false;
    for (uint32_t first = 0; first < table.slots; first += TASK_CHUNK_SLOTS)
        if (!read_chunk(snapshot, &table, first))
            return false;
    return true;
}

/* Returns the part that could not be read, or NULL. */
static const char *read_parts(struct snapshot *snapshot, bool with_tasks)
{
    if (!target_fetch(snapshot->target, snapshot->state.runtime, &snapshot->runtime))
        return "the runtime's state";
    if (!read_workers(snapshot))
        return "the table of workers";
    if (!read_carriers(snapshot))
        return "the list of carriers";
    return with_tasks && !read_tasks(snapshot) ? "the table of tasks" : NULL;
}

static uint64_t latest_noted_time(const struct snapshot *snapshot)
{
    uint64_t latest = 0;
    for (uint32_t i = 0; i < snapshot->runtime.workers_started; i++)
        latest = MAX(latest, snapshot->workers[i].now);
    for (unsigned i = 0; i < snapshot->tasks->len; i++)
        latest = MAX(latest, ((struct task_copy *)snapshot->tasks->pdata[i])->thread.task.since);
    return latest;
}

static struct snapshot *take_once(const struct target *target, bool with_tasks, char **why)
{
    g_autoptr(Snapshot) snapshot = allocate(sizeof(struct snapshot));
    snapshot->target = target;
    snapshot->carriers = g_ptr_array_new_with_free_func(free);
    snapshot->tasks = g_ptr_array_new_with_free_func(free);
    snapshot->carrier_by_address = g_hash_table_new(NULL, NULL);
    snapshot->task_by_tid = g_hash_table_new(NULL, NULL);
    snapshot->task_by_tid_word = g_hash_table_new(NULL, NULL);
    if (!target_read_green_state(target, &snapshot->state, why))
        return NULL;
    snapshot->now = monotonic_now();
    const char *bad_part = read_parts(snapshot, with_tasks);
    if (bad_part) {
        target_corrupt(target, bad_part, why);
        return NULL;
    }
    if (target->core)
        snapshot->now = latest_noted_time(snapshot);
    return g_steal_pointer(&snapshot);
}

/* What looks corrupt may only have been torn by a change, or by the runtime starting or stopping. */
static struct snapshot *take(const struct target *target, bool with_tasks, char **why)
{
    enum { ATTEMPTS = 3, PAUSE_US = 10000 };
    for (int attempt = 1;; attempt++) {
        struct snapshot *snapshot = take_once(target, with_tasks, why);
        if (snapshot || attempt == ATTEMPTS)
            return snapshot;
        g_clear_pointer(why, g_free);
        g_usleep(PAUSE_US);
    }
}

struct snapshot *snapshot_take(const struct target *target, char **why)
{
    return take(target, true, why);
}

struct snapshot *snapshot_take_carriers(const struct target *target, char **why)
{
    return take(target, false, why);
}

void snapshot_free(struct snapshot *snapshot)
{
    g_hash_table_unref(snapshot->carrier_by_address);
    g_hash_table_unref(snapshot->task_by_tid);
    g_hash_table_unref(snapshot->task_by_tid_word);
    g_ptr_array_unref(snapshot->carriers);
    g_ptr_array_unref(snapshot->tasks);
    free(snapshot->workers);
    free(snapshot);
}

struct task_copy *snapshot_task(const struct snapshot *snapshot, int tid)
{
    return g_hash_table_lookup(snapshot->task_by_tid, GINT_TO_POINTER(tid));
}

const struct carrier_copy *snapshot_carrier(const struct snapshot *snapshot, const struct carrier *address)
{
    return g_hash_table_lookup(snapshot->carrier_by_address, address);
}

int snapshot_guest_of(const struct snapshot *snapshot, const struct carrier *carrier)
{
    struct task task;
    return carrier->task && target_fetch(snapshot->target, carrier->task, &task) ? task.tid : 0;
}

bool task_copy_refresh(const struct target *target, struct task_copy *task)
{
    struct thread thread;
    if (!target_fetch(target, task->address, &thread) || thread.task.tid != task_tid(task))
        return false;
    fill_task(task, &thread);
    return true;
}

bool task_copy_is_current(const struct target *target, const struct task_copy *task)
{
    struct task_copy again = *task;
    const struct task *then = &task->thread.task, *now = &again.thread.task;
    return task_copy_refresh(target, &again) && task_state(&again) == task_state(task) &&
           again.thread.frame == task->thread.frame && now->since == then->since &&
           now->cpu_time == then->cpu_time && now->wait_object == then->wait_object;
}

/* A bound task notes when it parks, but not when it wakes. */
uint64_t snapshot_task_age(const struct snapshot *snapshot, const struct task_copy *task)
{
    const struct task *copy = &task->thread.task;
    bool is_noted = copy->since && !(copy->home && task_state(task) == TASK_RUNNING);
    return is_noted ? time_until(snapshot_task_time(snapshot, task), copy->since) : NEVER;
}

uint64_t snapshot_task_cpu_time(const struct snapshot *snapshot, const struct task_copy *task)
{
    const struct carrier_copy *copy = snapshot_carrier(snapshot, task->thread.task.carrier);
    uint64_t finished = task->thread.task.cpu_time;
    if (snapshot->target->core || !copy || !copy->carrier.meter_start ||
        (uintptr_t)copy->carrier.task != task->address)
        return finished;
    return finished + time_until(proc_cpu_time(copy->outer_tid), copy->carrier.meter_start);
}
