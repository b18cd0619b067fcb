/* greenshim stats: the scheduler's statistics, once or at intervals. */
#include "cli/inspect/stats.h"

#include "cli/args.h"
#include "cli/commands.h"
#include "cli/term.h"

static const char doc[] =
    "Show a green process's tasks by state, how busy its workers are, its queues, its counters, and how "
    "long ready tasks wait to run. Rates are measured over a quarter of a second, or over each interval."
    "\v"
    "Examples:\n"
    "  greenshim stats $(pidof mariadbd)\n"
    "  greenshim stats --interval 5s --json 1234\n"
    "  greenshim stats --prometheus 1234 >greenshim.prom";

static const struct argp_option options[] = {
    {"json", 'j', NULL, 0, "Print each report as one line of JSON", 0},
    {"prometheus", 'p', NULL, 0, "Print metrics in Prometheus's text format", 0},
    {"interval", 'i', "TIME", 0, "Report again and again, at this interval", 0},
    {"count", 'n', "N", 0, "Stop after N reports", 0},
    {0},
};

struct request {
    int pid;
    void (*print)(const struct window *);
    double interval; /* 0 for one report */
    long long count; /* 0 for no end */
};

static error_t choose_form(struct argp_state *parser, void (*print)(const struct window *))
{
    struct request *request = parser->input;
    if (request->print != stats_print_text && request->print != print)
        usage_error(parser, "give --json or --prometheus, not both");
    request->print = print;
    return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
    struct request *request = parser->input;
    switch (key) {
    case 'j':
        return choose_form(parser, stats_print_json);
    case 'p':
        return choose_form(parser, stats_print_prometheus);
    case 'i':
        request->interval = args_seconds(parser, "--interval", arg);
        return 0;
    case 'n':
        request->count = args_number(parser, "--count", arg, 1, INT_MAX);
        return 0;
    default:
        return target_parse_pid(key, arg, parser, &request->pid);
    }
}

static bool report(const struct request *request, const struct target *target, struct window *window,
                   char **why)
{
    static const double default_window = 0.25;
    bool needs_window = request->print != stats_print_prometheus;
    if (needs_window && !window_advance(window, target, why))
        return false;
    long long count = request->count ?: request->interval > 0 ? LLONG_MAX : 1;
    for (long long i = 0; i < count; i++) {
        if (needs_window || i)
            g_usleep((gulong)((request->interval > 0 ? request->interval : default_window) * G_USEC_PER_SEC));
        if (!window_advance(window, target, why))
            return false;
        if (i && request->print != stats_print_json)
            putchar('\n');
        request->print(window);
        if (fflush(stdout) != 0)
            break; /* main reports it */
    }
    return true;
}

static int stats_main(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options, .parser = parse_option, .args_doc = "PID", .doc = doc};
    struct request request = {.print = stats_print_text};
    argp_parse(&argp, argc, argv, 0, NULL, &request);

    g_autofree char *why = NULL;
    g_autoptr(Target) target = target_open_process(request.pid, &why);
    struct window window = {0};
    if (!target || !report(&request, target, &window, &why))
        die(EXIT_FAILURE, "%s", why);
    window_clear(&window);
    return EXIT_SUCCESS;
}

const struct command stats_command = {"stats", "Show the scheduler's statistics", stats_main};
