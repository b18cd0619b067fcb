/* Every task with its wait and its backtrace, grouped by stack, and the deadlocks among them. */
#pragma once

#include "cli/inspect/backtrace.h"
#include "cli/inspect/wait.h"

struct entry {
    const struct task_copy *task;
    struct wait wait;
    struct backtrace backtrace;
    const struct group *group;
    unsigned walk; /* the search for deadlocks has been here, on this walk */
};

struct group {
    GPtrArray *entries;
    GPtrArray *places;
};

struct survey {
    struct wait_context context;
    GPtrArray *entries;
    GPtrArray *groups;    /* largest first */
    GPtrArray *deadlocks; /* arrays of entries, of which each waits for the next and the last for the first */
};

struct survey *survey_take(const struct snapshot *snapshot);
void survey_free(struct survey *survey);

/* Lists at most `limit` tasks of each group. */
void survey_print_text(const struct survey *survey, unsigned limit);
void survey_print_json(const struct survey *survey, bool with_registers);
