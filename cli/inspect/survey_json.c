/* A survey for programs. docs/inspect.md lists the fields. */
#include "cli/inspect/json.h"
#include "cli/inspect/survey.h"

static json_t *signals_json(sigmask signals)
{
    if (!signals)
        return NULL;
    json_t *list = json_array();
    g_auto(GStrv) names = signal_names(signals);
    for (char **name = names; *name; name++)
        json_array_append_new(list, json_string(*name));
    return list;
}

static json_t *wait_json(const struct snapshot *snapshot, const struct wait *wait)
{
    if (!wait->kind)
        return NULL;
    g_autofree char *text = wait_text(snapshot, wait);
    json_t *json = json_pack("{ss ss so}", "kind", wait->kind, "call", wait->call, "text", json_text(text));
    json_object_set_new(json, "fd", wait->fd >= 0 ? json_integer(wait->fd) : NULL);
    json_object_set_new(json, "file", json_optional_text(wait->file));
    json_object_set_new(json, "other_fds", json_nonzero(wait->other_fds));
    json_object_set_new(json, "address", wait->lock ? json_address(wait->lock) : NULL);
    json_object_set_new(json, "variable", json_optional_text(wait->variable));
    json_object_set_new(json, "holder", json_nonzero(wait->holder));
    json_object_set_new(json, "signals", signals_json(wait->signals));
    json_object_set_new(json, "seconds_left", json_seconds(wait->time_left));
    return json;
}

static json_t *registers_json(const struct backtrace *backtrace)
{
    json_t *json = json_object();
#define SET_REGISTER(NAME, field)                                                                            \
    json_object_set_new(json, #field, json_address(backtrace->registers.values[UNW_X86_64_##NAME]));
    REGISTERS(SET_REGISTER)
    return json;
}

static json_t *task_json(const struct snapshot *snapshot, const struct entry *entry, bool with_registers)
{
    const struct task_copy *task = entry->task;
    const struct carrier_copy *carrier = snapshot_carrier(snapshot, task->thread.task.carrier);
    json_t *json = json_pack(
        "{si so ss so? so? so? so? ss?}", "tid", task_tid(task), "name", json_text(task->name), "state",
        task_state_name(task_state(task)), "seconds", json_seconds(snapshot_task_age(snapshot, task)),
        "cpu_seconds", json_seconds(snapshot_task_cpu_time(snapshot, task)), "wait",
        wait_json(snapshot, &entry->wait), "kernel_tid", json_nonzero(carrier ? carrier->outer_tid : 0),
        "bound", bound_reason_of(&task->thread.task));
    json_object_set_new(json, "caveat", json_optional_text(entry->backtrace.caveat));
    if (with_registers && entry->group->places->len)
        json_object_set_new(json, "registers", registers_json(&entry->backtrace));
    return json;
}

static json_t *place_json(const struct place *place)
{
    return json_pack("{so so so so? so so? sb}", "address", json_address(place->address), "function",
                     json_text(place->function), "module", json_text(place->module), "offset",
                     place->module ? json_address(place->module_offset) : NULL, "file",
                     json_text(place->file), "line", json_nonzero(place->line), "inlined", place->is_inlined);
}

static json_t *group_json(const struct snapshot *snapshot, const struct group *group, bool with_registers)
{
    json_t *tasks = json_array(), *frames = json_array();
    for (unsigned i = 0; i < group->entries->len; i++)
        json_array_append_new(tasks, task_json(snapshot, group->entries->pdata[i], with_registers));
    for (unsigned i = 0; i < group->places->len; i++)
        json_array_append_new(frames, place_json(group->places->pdata[i]));
    return json_pack("{si so so}", "count", group->entries->len, "tasks", tasks, "frames", frames);
}

static json_t *deadlock_json(const struct snapshot *snapshot, const GPtrArray *cycle)
{
    json_t *members = json_array();
    for (unsigned i = 0; i < cycle->len; i++) {
        const struct entry *entry = cycle->pdata[i];
        const struct place *place = places_own_code(entry->group->places);
        json_array_append_new(members, json_pack("{si so so so}", "tid", task_tid(entry->task), "name",
                                                 json_text(entry->task->name), "function",
                                                 json_text(place ? place->function : NULL), "wait",
                                                 wait_json(snapshot, &entry->wait)));
    }
    return members;
}

void survey_print_json(const struct survey *survey, bool with_registers)
{
    const struct snapshot *snapshot = survey->context.snapshot;
    json_t *groups = json_array(), *deadlocks = json_array();
    for (unsigned i = 0; i < survey->groups->len; i++)
        json_array_append_new(groups, group_json(snapshot, survey->groups->pdata[i], with_registers));
    for (unsigned i = 0; i < survey->deadlocks->len; i++)
        json_array_append_new(deadlocks, deadlock_json(snapshot, survey->deadlocks->pdata[i]));
    json_put(stdout, json_pack("{si so si so so}", "pid", snapshot->target->pid, "command",
                               json_text(snapshot->target->command), "tasks", survey->entries->len, "groups",
                               groups, "deadlocks", deadlocks));
    putchar('\n');
}
