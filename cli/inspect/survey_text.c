/* A survey for people. Deadlocks come last, where a terminal leaves them in view. */
#include "cli/inspect/survey.h"
#include "cli/inspect/words.h"
#include "cli/term.h"

G_GNUC_PRINTF(2, 3) static void print_line(enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *safe = term_text(g_strchomp(line));
    term_print(stdout, style, "%s", safe);
    putchar('\n');
}

static void print_heading(const struct survey *survey)
{
    const struct snapshot *snapshot = survey->context.snapshot;
    unsigned counts[TASK_STATE_COUNT] = {0};
    for (unsigned i = 0; i < survey->entries->len; i++)
        counts[task_state(((struct entry *)survey->entries->pdata[i])->task)]++;
    g_autofree char *states = tally_text(counts, TASK_STATE_COUNT, task_state_name);
    print_line(STYLE_BOLD, "%s: %s (%s) on %s", snapshot->target->label,
               count_text(survey->entries->len, "task").text, states,
               count_text(snapshot->runtime.pool.living, "kernel thread").text);
}

static void print_task(const struct snapshot *snapshot, const struct entry *entry)
{
    g_autofree char *wait = wait_text(snapshot, &entry->wait);
    const char *bound = bound_reason_of(&entry->task->thread.task), *caveat = entry->backtrace.caveat;
    g_autofree char *binding = bound ? g_strdup_printf(" [bound: %s]", bound) : g_strdup("");
    g_autofree char *doubt = caveat ? g_strdup_printf(" [backtrace: %s]", caveat) : g_strdup("");
    g_autofree char *name = term_text(entry->task->name);
    print_line(STYLE_PLAIN, "  %9d  %-15s  %-7s %6s  %s%s%s", task_tid(entry->task), name,
               task_state_name(task_state(entry->task)),
               duration_text(snapshot_task_age(snapshot, entry->task)).text, wait, binding, doubt);
}

static void print_group(const struct snapshot *snapshot, const struct group *group, unsigned limit)
{
    unsigned count = group->entries->len;
    putchar('\n');
    print_line(STYLE_BOLD, "%s%s:", count_text(count, "task").text,
               !group->places->len ? " with no backtrace"
               : count > 1         ? " with the same stack"
                                   : "");
    for (unsigned i = 0; i < MIN(count, limit); i++)
        print_task(snapshot, group->entries->pdata[i]);
    if (count > limit)
        print_line(STYLE_DIM, "  and %u more", count - limit);
    const struct place *own_code = places_own_code(group->places);
    for (unsigned i = 0; i < group->places->len; i++) {
        const struct place *place = group->places->pdata[i];
        g_autofree char *text = place_text(place);
        print_line(place == own_code ? STYLE_GOOD : STYLE_PLAIN, "    #%-2u %s", i, text);
    }
    if (g_bytes_get_size(((struct entry *)group->entries->pdata[0])->backtrace.addresses) ==
        MOST_FRAMES * sizeof(uintptr_t))
        print_line(STYLE_DIM, "    (cut off after %d frames)", MOST_FRAMES);
}

static void print_deadlock(const struct snapshot *snapshot, const GPtrArray *cycle)
{
    putchar('\n');
    if (cycle->len == 1)
        print_line(STYLE_BAD, "Deadlock: a task waits for itself");
    else
        print_line(STYLE_BAD, "Deadlock: %u tasks wait for each other", cycle->len);
    for (unsigned i = 0; i < cycle->len; i++) {
        const struct entry *entry = cycle->pdata[i];
        const struct place *place = places_own_code(entry->group->places);
        g_autofree char *where = place ? place_text(place) : g_strdup("??");
        g_autofree char *wait = wait_text(snapshot, &entry->wait);
        print_line(STYLE_PLAIN, "  task %d (%s) in %s", task_tid(entry->task), entry->task->name, where);
        print_line(STYLE_PLAIN, "    waits for %s", wait);
    }
}

void survey_print_text(const struct survey *survey, unsigned limit)
{
    print_heading(survey);
    for (unsigned i = 0; i < survey->groups->len; i++)
        print_group(survey->context.snapshot, survey->groups->pdata[i], limit);
    for (unsigned i = 0; i < survey->deadlocks->len; i++)
        print_deadlock(survey->context.snapshot, survey->deadlocks->pdata[i]);
}
