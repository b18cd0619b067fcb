/* Each task has a track of its states, and each kernel thread a track of the tasks that it ran. Arrows lead
 * from a task that wakes or creates another to that one's next run. */
#include "cli/inspect/timeline.h"

#include "cli/inspect/json.h"

/* Viewers group tracks by pid, so the kernel threads get one that no process can have. */
enum { CARRIERS_PID = TASK_FIRST_TID };

struct task_track {
    int tid;
    char *label;
    struct recorded_event began; /* what put it in its present state */
    bool has_begun;
    unsigned arrow; /* that its next run ends, or 0 */
};

struct timeline {
    FILE *file;
    int pid;
    const struct recording *recording;
    GHashTable *tasks;    /* struct task_track, by tid */
    GHashTable *carriers; /* the track of the task that runs on it or NULL, by kernel tid */
    unsigned arrows;
    bool has_events;
};

static void emit(struct timeline *timeline, json_t *event)
{
    fputs(timeline->has_events ? ",\n" : "\n", timeline->file);
    timeline->has_events = true;
    json_put(timeline->file, event);
}

static double microseconds(uint64_t from, uint64_t to)
{
    return (double)time_until(to, from) / (double)MICROSECOND;
}

static json_t *event_at(const struct timeline *timeline, const char *phase, int pid, int tid, uint64_t time,
                        const char *name)
{
    return json_pack("{ss si si sf so}", "ph", phase, "pid", pid, "tid", tid, "ts",
                     microseconds(timeline->recording->start, time), "name", json_text(name));
}

static void emit_with(struct timeline *timeline, json_t *event, json_t *more_fields)
{
    json_object_update_new(event, more_fields);
    emit(timeline, event);
}

static void emit_name(struct timeline *timeline, const char *what, int pid, int tid, const char *name)
{
    emit_with(timeline, event_at(timeline, "M", pid, tid, 0, what),
              json_pack("{s{so}}", "args", "name", json_text(name)));
}

static void emit_slice(struct timeline *timeline, int pid, int tid, uint64_t from, uint64_t to,
                       const char *name, json_t *arguments)
{
    emit_with(timeline, event_at(timeline, "X", pid, tid, from, name),
              json_pack("{sf so*}", "dur", microseconds(from, to), "args", arguments));
}

static void free_track(void *track)
{
    g_free(((struct task_track *)track)->label);
    g_free(track);
}

static struct task_track *track_of(struct timeline *timeline, int tid)
{
    struct task_track *track = g_hash_table_lookup(timeline->tasks, GINT_TO_POINTER(tid));
    if (!track) {
        const char *name = g_hash_table_lookup(timeline->recording->names, GINT_TO_POINTER(tid)) ?: "task";
        track = g_new0(struct task_track, 1);
        track->tid = tid;
        track->label = g_strdup_printf("%s %d", name, tid);
        g_hash_table_insert(timeline->tasks, GINT_TO_POINTER(tid), track);
        emit_name(timeline, "thread_name", timeline->pid, tid, name);
    }
    return track;
}

static json_t *park_arguments(const struct trace_event *park)
{
    if (park->detail == WAIT_FUTEX)
        return json_pack("{so}", "address", json_address(park->object));
    bool has_fd = park->detail == WAIT_READ || park->detail == WAIT_WRITE || park->detail == WAIT_POLL;
    return has_fd ? json_pack("{si}", "fd", (int)park->object) : NULL;
}

static json_t *ready_arguments(const struct trace_event *cause)
{
    if (cause->kind == TRACE_YIELD)
        return json_pack("{ss}", "after", "yielding");
    const char *key = cause->kind == TRACE_SPAWN ? "created_by" : "woken_by";
    return cause->object ? json_pack("{si}", key, (int)cause->object)
                         : json_pack("{ss}", key, "I/O or a timer");
}

static void end_state(struct timeline *timeline, struct task_track *track, uint64_t time)
{
    const struct trace_event *began = &track->began.event;
    int pid = timeline->pid, kernel_tid = track->began.kernel_tid;
    if (!track->has_begun)
        return;
    track->has_begun = false;
    if (began->kind == TRACE_RUN) {
        emit_slice(timeline, pid, track->tid, began->time, time, "running", NULL);
        emit_slice(timeline, CARRIERS_PID, kernel_tid, began->time, time, track->label, NULL);
        g_hash_table_insert(timeline->carriers, GINT_TO_POINTER(kernel_tid), NULL);
    } else if (began->kind == TRACE_PARK) {
        g_autofree char *name = g_strconcat("parked: ", wait_kind_name(began->detail), NULL);
        emit_slice(timeline, pid, track->tid, began->time, time, name, park_arguments(began));
    } else {
        emit_slice(timeline, pid, track->tid, began->time, time, "ready", ready_arguments(began));
    }
}

static bool is_running(const struct task_track *track)
{
    return track && track->has_begun && track->began.event.kind == TRACE_RUN;
}

static void emit_arrow_end(struct timeline *timeline, const char *phase, int tid, uint64_t time,
                           unsigned arrow)
{
    emit_with(timeline, event_at(timeline, phase, timeline->pid, tid, time, "wake"),
              json_pack("{ss si ss}", "cat", "wake", "id", arrow, "bp", "e"));
}

static void begin_run(struct timeline *timeline, struct task_track *track, const struct recorded_event *run)
{
    struct task_track *previous = g_hash_table_lookup(timeline->carriers, GINT_TO_POINTER(run->kernel_tid));
    if (previous) /* the end of its run was dropped */
        end_state(timeline, previous, run->event.time);
    g_hash_table_insert(timeline->carriers, GINT_TO_POINTER(run->kernel_tid), track);
    if (track->arrow) /* just inside the run, or a viewer may tie it to the slice before */
        emit_arrow_end(timeline, "f", track->tid, run->event.time + 1, track->arrow);
    track->arrow = 0;
}

static void begin_arrow(struct timeline *timeline, struct task_track *track, const struct trace_event *wake)
{
    if (!is_running(g_hash_table_lookup(timeline->tasks, GINT_TO_POINTER((int)wake->object))))
        return;
    track->arrow = ++timeline->arrows;
    emit_arrow_end(timeline, "s", (int)wake->object, wake->time, track->arrow);
}

static void change_state(struct timeline *timeline, const struct recorded_event *recorded)
{
    const struct trace_event *event = &recorded->event;
    struct task_track *track = track_of(timeline, event->tid);
    end_state(timeline, track, event->time);
    if (event->kind == TRACE_RUN)
        begin_run(timeline, track, recorded);
    else if (event->kind == TRACE_WAKE || event->kind == TRACE_SPAWN)
        begin_arrow(timeline, track, event);
    track->began = *recorded;
    track->has_begun = event->kind != TRACE_EXIT;
}

static void emit_instant(struct timeline *timeline, const struct recorded_event *recorded, const char *name,
                         const char *key, int value)
{
    emit_with(timeline,
              event_at(timeline, "i", CARRIERS_PID, recorded->kernel_tid, recorded->event.time, name),
              json_pack("{ss s{si si}}", "s", "t", "args", "worker", recorded->event.detail, key, value));
}

static void take_event(struct timeline *timeline, const struct recorded_event *recorded)
{
    const struct trace_event *event = &recorded->event;
    if (!g_hash_table_contains(timeline->carriers, GINT_TO_POINTER(recorded->kernel_tid))) {
        g_hash_table_insert(timeline->carriers, GINT_TO_POINTER(recorded->kernel_tid), NULL);
        emit_name(timeline, "thread_name", CARRIERS_PID, recorded->kernel_tid, "carrier");
    }
    switch (event->kind) {
    case TRACE_STEAL:
        emit_instant(timeline, recorded, "steal", "tasks", (int)event->object);
        break;
    case TRACE_HANDOFF:
    case TRACE_RETAKE:
        emit_instant(timeline, recorded, event->kind == TRACE_HANDOFF ? "handoff" : "retake", "task",
                     event->tid);
        break;
    case TRACE_RUN:
    case TRACE_PARK:
    case TRACE_YIELD:
    case TRACE_EXIT:
    case TRACE_WAKE:
    case TRACE_SPAWN:
        change_state(timeline, recorded);
        break;
    default:
        break;
    }
}

static void end_track(void *tid G_GNUC_UNUSED, void *track, void *timeline)
{
    end_state(timeline, track, ((struct timeline *)timeline)->recording->end);
}

void timeline_write(FILE *file, const struct target *target, const struct recording *recording)
{
    g_autoptr(GHashTable) tasks = g_hash_table_new_full(NULL, NULL, NULL, free_track);
    g_autoptr(GHashTable) carriers = g_hash_table_new(NULL, NULL);
    struct timeline timeline = {file, target->pid, recording, tasks, carriers, 0, false};
    g_autofree char *title = g_strconcat("Tasks of ", target->command, NULL);

    fputs("{\"traceEvents\":[", file);
    emit_name(&timeline, "process_name", target->pid, target->pid, title);
    emit_name(&timeline, "process_name", CARRIERS_PID, CARRIERS_PID, "Kernel threads");
    for (unsigned i = 0; i < recording->events->len; i++)
        take_event(&timeline, &g_array_index(recording->events, struct recorded_event, i));
    g_hash_table_foreach(tasks, end_track, &timeline);
    fputs("\n],\"displayTimeUnit\":\"ns\",\"otherData\":", file);
    json_put(file, json_pack("{sI sI sf}", "events", (json_int_t)recording->events->len, "dropped",
                             (json_int_t)recording->dropped, "seconds",
                             seconds_of(time_until(recording->end, recording->start))));
    fputs("}\n", file);
}
