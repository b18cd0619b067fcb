#include "cli/inspect/board.h"

#include "cli/inspect/backtrace.h"

static void free_row(void *row)
{
    g_free(((struct row *)row)->wait);
    g_free(row);
}

static GHashTable *new_rows(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_row);
}

void board_init(struct board *board, struct target *target)
{
    *board = (struct board){
        .target = target,
        .context.symbols = symbols_new(target),
        .rows = new_rows(),
        .shown = g_ptr_array_new(),
        .filter = g_string_new(NULL),
        .detail = g_ptr_array_new_with_free_func(g_free),
    };
}

void board_clear(struct board *board)
{
    g_ptr_array_unref(board->detail);
    g_string_free(board->filter, true);
    g_ptr_array_unref(board->shown);
    g_hash_table_unref(board->rows);
    g_clear_pointer(&board->context.files, files_free);
    symbols_free(board->context.symbols);
    window_clear(&board->window);
}

const char *board_wait_text(const struct board *board, struct row *row)
{
    if (!row->wait) {
        struct wait wait = wait_of(&board->context, row->task);
        row->wait = wait_text(board->context.snapshot, &wait);
    }
    return row->wait;
}

static void rebuild_rows(struct board *board)
{
    const struct snapshot *snapshot = board->context.snapshot;
    g_autoptr(GHashTable) earlier = board->rows;
    board->rows = new_rows();
    for (unsigned i = 0; i < snapshot->tasks->len; i++) {
        const struct task_copy *task = snapshot->tasks->pdata[i];
        const struct row *before = g_hash_table_lookup(earlier, GINT_TO_POINTER(task_tid(task)));
        struct row row = {task, 0, snapshot_task_cpu_time(snapshot, task), snapshot_task_age(snapshot, task),
                          NULL};
        if (board->window.before.snapshot)
            row.cpu =
                window_rate(&board->window, before ? before->cpu_time : 0, row.cpu_time) / (double)SECOND;
        g_hash_table_insert(board->rows, GINT_TO_POINTER(task_tid(task)), g_memdup2(&row, sizeof row));
    }
}

static void describe_task(struct board *board, const struct task_copy *task,
                          const struct backtrace *backtrace)
{
    const struct snapshot *snapshot = board->context.snapshot;
    struct wait wait = wait_of(&board->context, task);
    g_autofree char *text = wait_text(snapshot, &wait);
    const char *bound = bound_reason_of(&task->thread.task);
    GPtrArray *lines = board->detail;
    g_ptr_array_add(lines, g_strdup_printf("Task %d (%s): %s %s  %s", task_tid(task), task->name,
                                           task_state_name(task_state(task)),
                                           duration_text(snapshot_task_age(snapshot, task)).text, text));
    if (bound)
        g_ptr_array_add(lines, g_strconcat("Bound for: ", bound, NULL));
    if (backtrace->caveat)
        g_ptr_array_add(lines, g_strconcat("Backtrace: ", backtrace->caveat, NULL));
    g_autoptr(GPtrArray) places = symbols_places(board->context.symbols, backtrace->addresses);
    for (unsigned i = 0; i < places->len; i++) {
        g_autofree char *place = place_text(places->pdata[i]);
        g_ptr_array_add(lines, g_strdup_printf("  #%-2u %s", i, place));
    }
}

static void refresh_detail(struct board *board)
{
    const struct task_copy *listed = snapshot_task(board->context.snapshot, board->opened_tid);
    struct task_copy task = listed ? *listed : (struct task_copy){0};
    struct unwinder *unwinder = unwinder_new(board->target);
    struct backtrace backtrace;
    g_ptr_array_set_size(board->detail, 0);
    if (listed && backtrace_take(unwinder, board->context.snapshot, &task, &backtrace)) {
        describe_task(board, &task, &backtrace);
        g_bytes_unref(backtrace.addresses);
    } else {
        g_ptr_array_add(board->detail, g_strdup_printf("Task %d has exited", board->opened_tid));
    }
    unwinder_free(unwinder);
}

bool board_refresh(struct board *board, char **why)
{
    if (!window_advance(&board->window, board->target, why))
        return false;
    board->context.snapshot = board->window.after.snapshot;
    g_clear_pointer(&board->context.files, files_free);
    board->context.files = files_new(board->target->pid);
    rebuild_rows(board);
    board_arrange(board);
    if (board->opened_tid)
        refresh_detail(board);
    return true;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_by(enum sort_key key, const struct row *a, const struct row *b)
{
    switch (key) {
    case SORT_CPU:
        return ORDER(b->cpu, a->cpu);
    case SORT_TIME:
        return ORDER(b->cpu_time, a->cpu_time);
    case SORT_NAME:
        return g_ascii_strcasecmp(a->task->name, b->task->name);
    case SORT_STATE:
        return ORDER(task_state(a->task), task_state(b->task));
    case SORT_AGE:
        return ORDER(b->age + 1, a->age + 1); /* NEVER wraps round to the end */
    default:
        return ORDER(task_tid(a->task), task_tid(b->task));
    }
}

static int compare_rows(const void *a, const void *b, void *argument)
{
    const struct board *board = argument;
    const struct row *first = *(struct row *const *)a, *second = *(struct row *const *)b;
    int order = compare_by(board->sort, first, second) ?: compare_by(SORT_TID, first, second);
    return board->is_reversed ? -order : order;
}

static bool matches(const struct board *board, struct row *row, const char *wanted)
{
    g_autofree char *text =
        g_strdup_printf("%d %s %s %s", task_tid(row->task), row->task->name,
                        task_state_name(task_state(row->task)), board_wait_text(board, row));
    return strcasestr(text, wanted);
}

void board_arrange(struct board *board)
{
    g_autofree char *wanted = g_strstrip(g_strdup(board->filter->str));
    g_ptr_array_set_size(board->shown, 0);
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, board->rows);
    for (void *row; g_hash_table_iter_next(&rows, NULL, &row);)
        if (!*wanted || matches(board, row, wanted))
            g_ptr_array_add(board->shown, row);
    g_ptr_array_sort_with_data(board->shown, compare_rows, board);
    void *followed = g_hash_table_lookup(board->rows, GINT_TO_POINTER(board->followed_tid));
    if (!g_ptr_array_find(board->shown, followed, &board->cursor))
        board->cursor = MIN(board->cursor, MAX(board->shown->len, 1U) - 1);
}

static unsigned moved(unsigned index, long by, unsigned size)
{
    return CLAMP((long)index + by, 0, (long)MAX(size, 1U) - 1);
}

void board_move_cursor(struct board *board, long by)
{
    if (board->opened_tid) {
        board->first_detail = moved(board->first_detail, by, board->detail->len - 1);
    } else if (board->shown->len) {
        board->cursor = moved(board->cursor, by, board->shown->len);
        board->followed_tid = task_tid(((struct row *)board->shown->pdata[board->cursor])->task);
    }
}

/* The process may have loaded libraries since we began. */
void board_open_task(struct board *board)
{
    if (board->opened_tid || !board->shown->len)
        return;
    board_move_cursor(board, 0);
    board->opened_tid = board->followed_tid;
    board->first_detail = 0;
    target_rescan(board->target);
    symbols_free(board->context.symbols);
    board->context.symbols = symbols_new(board->target);
    refresh_detail(board);
}
