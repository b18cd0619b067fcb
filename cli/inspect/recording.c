#include "cli/inspect/recording.h"

#include <sys/uio.h>

/* Tracing is switched on for a short lease at a time, so it ends by itself if we are killed, and two
 * recorders never switch it off under each other. */
#define LEASE (500 * MILLISECOND)

enum { POLL_US = 2000 };

struct recorder {
    struct recording *recording;
    size_t most_events;
    GHashTable *positions; /* the number of the next event to read, by the ring's address */
};

/* The snapshot has only just shown that this address is still the library's. */
static bool renew_lease(const struct snapshot *snapshot, char **why)
{
    uint64_t until = monotonic_now() + LEASE;
    struct iovec ours = {&until, sizeof until};
    struct iovec theirs = {(char *)snapshot->state.runtime + offsetof(struct runtime, trace_until),
                           sizeof until};
    if (process_vm_writev(snapshot->target->pid, &ours, 1, &theirs, 1, 0) == sizeof until)
        return true;
    *why = g_strdup_printf("cannot switch tracing on in %s: %s", snapshot->target->label, g_strerror(errno));
    return false;
}

static bool read_written(const struct target *target, uintptr_t ring, uint64_t *written)
{
    return ring && target_fetch(target, ring + offsetof(struct trace_ring, written), written);
}

/* Copies events from..to to the same places in `copy`. */
static bool read_events(const struct target *target, uintptr_t ring, uint64_t from, uint64_t to,
                        struct trace_event *copy)
{
    for (uint64_t count; from < to; from += count) {
        size_t index = from % TRACE_EVENTS;
        count = MIN(to - from, TRACE_EVENTS - index);
        if (!target_read(target, ring + offsetof(struct trace_ring, events) + index * sizeof *copy,
                         copy + index, count * sizeof *copy))
            return false;
    }
    return true;
}

/* The writer may be halfway through the slot after its newest event. */
static uint64_t oldest_intact(uint64_t written)
{
    return written >= TRACE_EVENTS ? written - TRACE_EVENTS + 1 : 0;
}

static void drain(struct recorder *recorder, const struct target *target, const struct carrier_copy *carrier)
{
    static struct trace_event copy[TRACE_EVENTS];
    uintptr_t ring = (uintptr_t)carrier->carrier.trace;
    uint64_t next = GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->positions, (void *)ring)), written, later;
    if (!read_written(target, ring, &written) || written < next)
        return;
    uint64_t from = MAX(next, oldest_intact(written));
    if (!read_events(target, ring, from, written, copy) || !read_written(target, ring, &later))
        return;
    from = CLAMP(oldest_intact(later), from, written);
    recorder->recording->dropped += from - next;
    for (; from < written; from++) {
        struct recorded_event event = {copy[from % TRACE_EVENTS], carrier->outer_tid};
        g_array_append_val(recorder->recording->events, event);
    }
    g_hash_table_insert(recorder->positions, (void *)ring, GSIZE_TO_POINTER(written));
}

static void skip_old_events(struct recorder *recorder, const struct snapshot *snapshot)
{
    for (unsigned i = 0; i < snapshot->carriers->len; i++) {
        struct trace_ring *ring = ((struct carrier_copy *)snapshot->carriers->pdata[i])->carrier.trace;
        uint64_t written;
        if (read_written(snapshot->target, (uintptr_t)ring, &written))
            g_hash_table_insert(recorder->positions, ring, GSIZE_TO_POINTER(written));
    }
}

static void note_tasks(struct recording *recording, const struct snapshot *snapshot)
{
    for (unsigned i = 0; i < snapshot->tasks->len; i++) {
        const struct task_copy *task = snapshot->tasks->pdata[i];
        g_hash_table_insert(recording->names, GINT_TO_POINTER(task_tid(task)), g_strdup(task->name));
    }
}

/* A task that computes throughout makes no event of its own. */
static void note_running_tasks(struct recording *recording, const struct snapshot *snapshot)
{
    for (unsigned i = 0; i < snapshot->tasks->len; i++) {
        const struct task_copy *task = snapshot->tasks->pdata[i];
        const struct carrier_copy *carrier = snapshot_carrier(snapshot, task->thread.task.carrier);
        if (!carrier || task_state(task) == TASK_PARKED || !task_copy_is_current(snapshot->target, task))
            continue;
        struct recorded_event event = {{.time = recording->start, .tid = task_tid(task), .kind = TRACE_RUN},
                                       carrier->outer_tid};
        g_array_append_val(recording->events, event);
    }
}

static bool poll_once(struct recorder *recorder, const struct target *target)
{
    struct recording *recording = recorder->recording;
    g_autoptr(Snapshot) snapshot = snapshot_take_carriers(target, &recording->cut_short);
    if (!snapshot || !renew_lease(snapshot, &recording->cut_short))
        return false;
    for (unsigned i = 0; i < snapshot->carriers->len; i++)
        drain(recorder, target, snapshot->carriers->pdata[i]);
    recording->end = monotonic_now();
    recording->is_full = recording->events->len >= recorder->most_events;
    return !recording->is_full;
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = ((const struct recorded_event *)a)->event.time;
    uint64_t second = ((const struct recorded_event *)b)->event.time;
    return (first > second) - (first < second);
}

static void finish(const struct recorder *recorder, const struct target *target)
{
    struct recording *recording = recorder->recording;
    g_array_sort(recording->events, by_time);
    if (recording->is_full) {
        recording->dropped += recording->events->len - recorder->most_events;
        g_array_set_size(recording->events, recorder->most_events);
        recording->end =
            g_array_index(recording->events, struct recorded_event, recorder->most_events - 1).event.time;
    }
    g_autofree char *why = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_take(target, &why);
    if (snapshot)
        note_tasks(recording, snapshot);
}

bool recording_make(struct recording *recording, const struct target *target, uint64_t duration,
                    size_t most_events, const volatile sig_atomic_t *stop, char **why)
{
    *recording = (struct recording){.events = g_array_new(false, false, sizeof(struct recorded_event)),
                                    .names = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    struct recorder recorder = {recording, most_events, positions};
    g_autoptr(Snapshot) snapshot = snapshot_take(target, why);
    if (!snapshot)
        return false;
    note_tasks(recording, snapshot);
    recording->start = recording->end = monotonic_now();
    skip_old_events(&recorder, snapshot);
    if (!renew_lease(snapshot, why))
        return false;
    note_running_tasks(recording, snapshot);
    while (poll_once(&recorder, target) && !*stop && recording->end - recording->start < duration)
        g_usleep(POLL_US);
    finish(&recorder, target);
    return true;
}

void recording_clear(struct recording *recording)
{
    g_array_unref(recording->events);
    g_hash_table_unref(recording->names);
    g_free(recording->cut_short);
}
