#include "cli/inspect/survey.h"

#include "cli/inspect/locks.h"

static void free_entry(void *entry)
{
    g_bytes_unref(((struct entry *)entry)->backtrace.addresses);
    g_free(entry);
}

static void free_group(void *argument)
{
    struct group *group = argument;
    g_ptr_array_unref(group->entries);
    g_ptr_array_unref(group->places);
    g_free(group);
}

static void collect_entries(struct survey *survey)
{
    const struct snapshot *snapshot = survey->context.snapshot;
    struct unwinder *unwinder = unwinder_new(snapshot->target);
    for (unsigned i = 0; i < snapshot->tasks->len; i++) {
        struct task_copy *task = snapshot->tasks->pdata[i];
        struct entry entry = {.task = task};
        if (!backtrace_take(unwinder, snapshot, task, &entry.backtrace))
            continue;
        entry.wait = wait_of(&survey->context, task);
        g_ptr_array_add(survey->entries, g_memdup2(&entry, sizeof entry));
    }
    unwinder_free(unwinder);
}

static int by_size(const void *a, const void *b)
{
    return (int)(*(struct group *const *)b)->entries->len - (int)(*(struct group *const *)a)->entries->len;
}

static void form_groups(struct survey *survey)
{
    g_autoptr(GHashTable) by_stack = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    for (unsigned i = 0; i < survey->entries->len; i++) {
        struct entry *entry = survey->entries->pdata[i];
        struct group *group = g_hash_table_lookup(by_stack, entry->backtrace.addresses);
        if (!group) {
            group = g_new(struct group, 1);
            group->entries = g_ptr_array_new();
            group->places = symbols_places(survey->context.symbols, entry->backtrace.addresses);
            g_hash_table_insert(by_stack, entry->backtrace.addresses, group);
            g_ptr_array_add(survey->groups, group);
        }
        g_ptr_array_add(group->entries, entry);
        entry->group = group;
    }
    g_ptr_array_sort(survey->groups, by_size);
}

/* The tasks were read one after another, so a cycle counts only if all of it still stands. */
static bool still_stands(const struct snapshot *snapshot, const GPtrArray *cycle)
{
    for (unsigned i = 0; i < cycle->len; i++) {
        const struct entry *entry = cycle->pdata[i];
        if (lock_identify(snapshot, entry->wait.word).holder != entry->wait.holder ||
            !task_copy_is_current(snapshot->target, entry->task))
            return false;
    }
    return true;
}

static struct entry *awaited_by(GHashTable *stuck, const struct entry *entry)
{
    return g_hash_table_lookup(stuck, GINT_TO_POINTER(entry->wait.holder));
}

static void add_cycle(struct survey *survey, GHashTable *stuck, struct entry *first)
{
    g_autoptr(GPtrArray) cycle = g_ptr_array_new();
    for (struct entry *entry = first; !cycle->len || entry != first; entry = awaited_by(stuck, entry))
        g_ptr_array_add(cycle, entry);
    if (still_stands(survey->context.snapshot, cycle))
        g_ptr_array_add(survey->deadlocks, g_steal_pointer(&cycle));
}

/* A task waits for at most one other, so a walk that meets its own trail has found a cycle. */
static void find_deadlocks(struct survey *survey)
{
    g_autoptr(GHashTable) stuck = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < survey->entries->len; i++) {
        struct entry *entry = survey->entries->pdata[i];
        if (entry->wait.holder && !entry->wait.has_timeout)
            g_hash_table_insert(stuck, GINT_TO_POINTER(task_tid(entry->task)), entry);
    }
    for (unsigned walk = 1; walk <= survey->entries->len; walk++) {
        struct entry *entry = survey->entries->pdata[walk - 1];
        if (entry->wait.has_timeout)
            continue;
        for (; entry && !entry->walk; entry = awaited_by(stuck, entry))
            entry->walk = walk;
        if (entry && entry->walk == walk)
            add_cycle(survey, stuck, entry);
    }
}

struct survey *survey_take(const struct snapshot *snapshot)
{
    const struct target *target = snapshot->target;
    struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){
        .context = {snapshot, symbols_new(target), target->core ? NULL : files_new(target->pid)},
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .groups = g_ptr_array_new_with_free_func(free_group),
        .deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
    };
    collect_entries(survey);
    find_deadlocks(survey);
    form_groups(survey);
    return survey;
}

void survey_free(struct survey *survey)
{
    g_ptr_array_unref(survey->deadlocks);
    g_ptr_array_unref(survey->groups);
    g_ptr_array_unref(survey->entries);
    g_clear_pointer(&survey->context.files, files_free);
    symbols_free(survey->context.symbols);
    g_free(survey);
}
