/* greenshim top: a live view of workers and tasks. */
#include <unistd.h>

#include "cli/args.h"
#include "cli/commands.h"
#include "cli/inspect/quit.h"
#include "cli/inspect/screen.h"
#include "cli/term.h"

static const char doc[] = "Watch a green process's workers and tasks."
                          "\v"
                          "Keys:\n"
                          "  Up, Down, PgUp, PgDn, Home, End   choose a task (also j, k, g, G)\n"
                          "  Enter   show its backtrace        Esc   go back, or clear the filter\n"
                          "  s       sort by the next column   r     reverse the order\n"
                          "  /       filter                    p     pause\n"
                          "  q       quit\n"
                          "\n"
                          "Examples:\n"
                          "  greenshim top $(pidof mariadbd)\n"
                          "  greenshim top --sort for --filter mutex 1234";

static const struct argp_option options[] = {
    {"interval", 'i', "TIME", 0, "Time between updates (default: 1s)", 0},
    {"sort", 's', SORT_NAMES, 0, "The column to sort by (default: cpu)", 0},
    {"filter", 'f', "TEXT", 0, "Show tasks whose tid, name, state or wait has TEXT", 0},
    {0},
};

enum { ESCAPE = 27, DELETE = 127 };

struct request {
    int pid;
    double interval;
    enum sort_key sort;
    const char *filter;
};

static enum sort_key parse_sort_key(const struct argp_state *parser, const char *text)
{
    g_autofree char *name = args_choice(parser, "--sort", text, SORT_NAMES);
    g_auto(GStrv) names = g_strsplit(SORT_NAMES, "|", -1);
    enum sort_key key = 0;
    while (strcmp(names[key], name) != 0)
        key++;
    return key;
}

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
    struct request *request = parser->input;
    switch (key) {
    case 'i':
        request->interval = args_seconds(parser, "--interval", arg);
        return 0;
    case 's':
        request->sort = parse_sort_key(parser, arg);
        return 0;
    case 'f':
        request->filter = arg;
        return 0;
    default:
        return target_parse_pid(key, arg, parser, &request->pid);
    }
}

static bool is_enter(int key)
{
    return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void start_over(struct board *board)
{
    board->cursor = board->followed_tid = 0;
    board_arrange(board);
}

/* A character that is not ASCII arrives as its bytes, one by one. */
static void edit_filter(struct board *board, int key)
{
    GString *filter = board->filter;
    if (key == ESCAPE)
        g_string_truncate(filter, 0);
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        g_string_truncate(filter,
                          (g_utf8_find_prev_char(filter->str, filter->str + filter->len) ?: filter->str) -
                              filter->str);
    else if (key >= ' ' && key <= UCHAR_MAX)
        g_string_append_c(filter, (char)key);
    board->is_editing_filter = key != ESCAPE && !is_enter(key);
    start_over(board);
}

static long distance_for(int key)
{
    long page = MAX(LINES / 2, 1);
    const struct {
        int key, letter;
        long distance;
    } moves[] = {{KEY_UP, 'k', -1},      {KEY_DOWN, 'j', 1},        {KEY_PPAGE, 'b', -page},
                 {KEY_NPAGE, ' ', page}, {KEY_HOME, 'g', -INT_MAX}, {KEY_END, 'G', INT_MAX}};
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (key == moves[i].key || key == moves[i].letter)
            return moves[i].distance;
    return 0;
}

static void press_in_list(struct board *board, int key)
{
    if (is_enter(key)) {
        board_open_task(board);
    } else if (key == '/') {
        board->is_editing_filter = true;
    } else if (key == ESCAPE) {
        edit_filter(board, key);
    } else if (key == 's' || key == 'r') {
        board->sort = (board->sort + (key == 's')) % SORT_KEYS;
        board->is_reversed = key == 'r' && !board->is_reversed;
        start_over(board);
    }
}

/* Returns whether to go on. */
static bool press(struct board *board, int key)
{
    if (board->is_editing_filter)
        edit_filter(board, key);
    else if (key == 'q' || key == 'Q')
        return false;
    else if (key == 'p')
        board->is_paused = !board->is_paused;
    else if (distance_for(key))
        board_move_cursor(board, distance_for(key));
    else if (!board->opened_tid)
        press_in_list(board, key);
    else if (key == ESCAPE || is_enter(key) || key == KEY_LEFT)
        board->opened_tid = 0;
    return true;
}

/* Sets *why if the process is lost. */
static void watch(struct board *board, uint64_t interval, char **why)
{
    enum { LONGEST_WAIT_MS = 250 }; /* ncurses waits on through a signal */
    for (uint64_t due = 0; !quit_signal && isatty(STDIN_FILENO);) {
        if (monotonic_now() >= due) {
            if (!board->is_paused && !board_refresh(board, why))
                return;
            due = monotonic_now() + interval;
        }
        screen_draw(board);
        uint64_t wait_ms = time_until(due, monotonic_now()) / MILLISECOND + 1;
        timeout((int)MIN(wait_ms, (uint64_t)LONGEST_WAIT_MS));
        int key = getch();
        if (key != ERR && !press(board, key))
            return;
    }
}

static int top_main(int argc, char **argv)
{
    enum { FIRST_WINDOW_US = 100000 };
    static const struct argp argp = {
        .options = options, .parser = parse_option, .args_doc = "PID", .doc = doc};
    struct request request = {.interval = 1, .filter = ""};
    argp_parse(&argp, argc, argv, 0, NULL, &request);

    g_autofree char *why = NULL;
    g_autoptr(Target) target = target_open_process(request.pid, &why);
    if (!target)
        die(EXIT_FAILURE, "%s", why);
    struct board board;
    board_init(&board, target);
    board.sort = request.sort;
    g_string_assign(board.filter, request.filter);
    if (!board_refresh(&board, &why))
        die(EXIT_FAILURE, "%s", why);
    if (!term_is_interactive(stdout) || !isatty(STDIN_FILENO))
        die(EXIT_USAGE, "this needs a terminal; for a pipe or a log, use greenshim stats --interval 1");
    g_usleep(FIRST_WINDOW_US);

    quit_catch_signals();
    if (!screen_open())
        die(EXIT_USAGE, "cannot drive a terminal of type '%s'; try TERM=xterm", g_getenv("TERM") ?: "");
    watch(&board, (uint64_t)(request.interval * SECOND), &why);
    screen_close();
    board_clear(&board);
    if (why)
        die(EXIT_FAILURE, "%s", why);
    if (quit_signal)
        quit_by_signal(quit_signal);
    return EXIT_SUCCESS;
}

const struct command top_command = {"top", "Watch workers and tasks live", top_main};
