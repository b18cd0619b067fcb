/* What `greenshim top` shows: the tasks, sorted and filtered, and perhaps one task's backtrace. */
#pragma once

#include "cli/inspect/figures.h"
#include "cli/inspect/wait.h"

#define SORT_NAMES "cpu|time|tid|name|state|for"
enum sort_key { SORT_CPU, SORT_TIME, SORT_TID, SORT_NAME, SORT_STATE, SORT_AGE, SORT_KEYS };

struct row {
    const struct task_copy *task;
    double cpu; /* its share of one CPU during the window */
    uint64_t cpu_time, age;
    char *wait; /* see board_wait_text */
};

struct board {
    struct target *target;
    struct window window;
    struct wait_context context;
    GHashTable *rows; /* struct row, by tid */
    GPtrArray *shown; /* those that pass the filter, in order */

    enum sort_key sort;
    bool is_reversed, is_paused, is_editing_filter;
    GString *filter;
    unsigned cursor, first_visible; /* in `shown` */
    int followed_tid;               /* the cursor stays with this task, or in its place if that is 0 */

    int opened_tid;    /* or 0 */
    GPtrArray *detail; /* lines about the opened task */
    unsigned first_detail;
};

void board_init(struct board *board, struct target *target);
void board_clear(struct board *board);

/* Looks at the process again. There are rates from the second look on. */
bool board_refresh(struct board *board, char **why);

/* Call after changing the order or the filter. */
void board_arrange(struct board *board);

void board_move_cursor(struct board *board, long by);
void board_open_task(struct board *board);

/* Worked out only for the rows that need it, since it takes system calls. */
const char *board_wait_text(const struct board *board, struct row *row);
