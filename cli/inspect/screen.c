#include "cli/inspect/screen.h"

#include <wchar.h>

#include "cli/term.h"

enum { NAME_COLUMNS = 15, BAR_COLUMNS = 20 };

static SCREEN *screen;

/* Each task state has the pair of its own number, plus one. */
static void choose_colours(void)
{
    if (!term_has_colour(stdout) || start_color() == ERR || use_default_colors() == ERR)
        return;
    init_pair(TASK_RUNNING + 1, COLOR_GREEN, -1);
    init_pair(TASK_READY + 1, COLOR_YELLOW, -1);
    init_pair(TASK_PARKED + 1, -1, -1);
    init_pair(TASK_BLOCKED + 1, COLOR_MAGENTA, -1);
}

bool screen_open(void)
{
    enum { ESCAPE_WAIT_MS = 25 };
    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return false;
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_WAIT_MS);
    curs_set(0);
    choose_colours();
    return true;
}

void screen_close(void)
{
    endwin();
    delscreen(screen);
}

/* Nothing but text, cut or padded to exactly this many columns. */
static char *fit(const char *text, int columns)
{
    g_autofree char *safe = term_text(text);
    GString *fitted = g_string_new(NULL);
    for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        int width = wcwidth((wchar_t)character); /* negative if the locale cannot show it */
        if (abs(width) > columns)
            break;
        g_string_append_unichar(fitted, width < 0 ? '?' : character);
        columns -= abs(width);
    }
    g_string_append_printf(fitted, "%*s", columns, "");
    return g_string_free(fitted, false);
}

G_GNUC_PRINTF(3, 4) static void draw_line(int y, attr_t look, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = fit(text, COLS);
    attrset(look);
    mvaddstr(y, 0, line);
}

/* These return the next free line. */

static int draw_summary(const struct window *window)
{
    const struct snapshot *snapshot = window->after.snapshot;
    g_autofree char *states = tally_text(window->after.tasks, TASK_STATE_COUNT, task_state_name);
    g_autoptr(GString) rates = g_string_new(NULL);
    for (const struct event_kind *kind = event_kinds; kind < event_kinds + EVENT_KINDS; kind++)
        g_string_append_printf(rates, "%s%.0f %s", rates->len ? ", " : "", window_event_rate(window, kind),
                               kind->name);
    draw_line(0, A_BOLD, "%s: %s on %s", snapshot->target->label,
              count_text(snapshot->tasks->len, "task").text,
              count_text(snapshot->runtime.pool.living, "kernel thread").text);
    draw_line(1, A_NORMAL, "Tasks: %s; %u without a worker, %u in the global queue", states,
              window->after.workerless, snapshot->runtime.inject.length);
    draw_line(2, A_NORMAL, "Per second: %s", rates->str);
    return 3;
}

static int draw_workers(const struct window *window, int y)
{
    unsigned count = window->after.snapshot->runtime.workers_started, room = MAX(LINES / 4, 1);
    for (unsigned i = 0; i < MIN(count, room); i++) {
        struct worker_figures worker = worker_figures_of(&window->after, i);
        double busy = window_worker_busy(window, i);
        g_autofree char *bar = g_strnfill((size_t)(busy * BAR_COLUMNS + 0.5), '|');
        g_autofree char *task = worker.task ? g_strdup_printf("task %d", worker.task)
                                            : g_strdup(worker.is_asleep ? "idle" : "between tasks");
        draw_line(y++, A_NORMAL, "Worker %-2u [%-*s] %3.0f%%  queue %-3u %8.0f runs/s  %s", i, BAR_COLUMNS,
                  bar, 100 * busy, worker.queue, window_worker_runs(window, i), task);
    }
    if (count > room)
        draw_line(y++, A_DIM, "and %s", count_text(count - room, "more worker").text);
    return y;
}

static void draw_heading(const struct board *board, int y)
{
    const char *marks[SORT_KEYS] = {[0 ... SORT_KEYS - 1] = " "};
    marks[board->sort] = board->is_reversed ? "^" : "*";
    draw_line(y, A_BOLD | A_UNDERLINE,
              "      TID%sNAME%s           STATE%s    FOR%s CPU%%%s  TIME%s WAITING FOR", marks[SORT_TID],
              marks[SORT_NAME], marks[SORT_STATE], marks[SORT_AGE], marks[SORT_CPU], marks[SORT_TIME]);
}

static void draw_row(const struct board *board, unsigned index, int y)
{
    struct row *row = board->shown->pdata[index];
    g_autofree char *name = fit(row->task->name, NAME_COLUMNS);
    attr_t look = COLOR_PAIR(task_state(row->task) + 1) | (index == board->cursor ? A_REVERSE : A_NORMAL);
    draw_line(y, look, "%9d %s %-7s%6s %5.1f %6s  %s", task_tid(row->task), name,
              task_state_name(task_state(row->task)), duration_text(row->age).text, 100 * MIN(row->cpu, 1.0),
              duration_text(row->cpu_time).text, board_wait_text(board, row));
}

static void draw_tasks(struct board *board, int y)
{
    draw_heading(board, y++);
    unsigned room = MAX(LINES - 1 - y, 1), count = board->shown->len;
    board->first_visible = MIN(board->first_visible, MIN(board->cursor, count - MIN(count, room)));
    if (board->cursor >= board->first_visible + room)
        board->first_visible = board->cursor - room + 1;
    for (unsigned i = board->first_visible; i < MIN(count, board->first_visible + room); i++)
        draw_row(board, i, y++);
    if (!count)
        draw_line(y, A_DIM, "No task matches the filter");
}

static void draw_detail(const struct board *board, int y)
{
    draw_line(y++, A_BOLD, "%s", (char *)board->detail->pdata[0]);
    for (unsigned i = board->first_detail + 1; i < board->detail->len && y < LINES - 1; i++)
        draw_line(y++, A_NORMAL, "%s", (char *)board->detail->pdata[i]);
}

static void draw_footer(const struct board *board)
{
    const char *paused = board->is_paused ? "PAUSED  " : "";
    if (board->is_editing_filter)
        draw_line(LINES - 1, A_REVERSE, "Filter: %s_  (Enter keeps it, Esc clears it)", board->filter->str);
    else if (board->opened_tid)
        draw_line(LINES - 1, A_REVERSE, "%sEsc back  Up/Down scroll  p pause  q quit", paused);
    else if (board->filter->len)
        draw_line(LINES - 1, A_REVERSE, "%sFilter '%s': %s  Esc clear  Enter backtrace  s sort  q quit",
                  paused, board->filter->str, count_text(board->shown->len, "task").text);
    else
        draw_line(LINES - 1, A_REVERSE, "%sEnter backtrace  / filter  s sort  r reverse  p pause  q quit",
                  paused);
}

void screen_draw(struct board *board)
{
    erase();
    int y = draw_workers(&board->window, draw_summary(&board->window)) + 1;
    if (board->opened_tid)
        draw_detail(board, y);
    else
        draw_tasks(board, y);
    draw_footer(board);
    refresh();
}
