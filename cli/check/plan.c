#include "cli/check/plan.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/args.h"
#include "cli/check/render.h"
#include "cli/commands.h"
#include "cli/preload.h"
#include "cli/term.h"

#define DEFAULT_LIMIT 60
#define DEFAULT_WORKERS 4

enum { MAX_SEEDS = 1000000 };
enum { KEY_SEEDS = 0x100, KEY_TEST, KEY_TIMEOUT, KEY_IGNORE, KEY_JSON, KEY_JUNIT };

#define WORKERS_TEXT G_STRINGIFY(DEFAULT_WORKERS)
#define LIMIT_TEXT G_STRINGIFY(DEFAULT_LIMIT)

static const char doc[] =
    "Is it still right on green threads? Runs COMMAND natively and green, on one worker and on several "
    "(" WORKERS_TEXT ", or --workers), each time in a fresh sandbox, and compares its exit status, its "
    "output and the files that it writes. For a daemon, compares the results of --test and its exit on "
    "SIGTERM."
    "\v"
    "Examples:\n"
    "  greenshim check -- ./program input.txt\n"
    "  greenshim check --seeds 50 -- ./program     look for races\n"
    "  greenshim check --seed 17 -- ./program      replay one seed\n"
    "  greenshim check --port 8080 --test ./client-tests -- ./daemon\n"
    "\n"
    "Exit status: 0 if it is the same; 1 for a difference or a failing seed; 2 if it could not be checked.";

static const struct argp_option options[] = {
    {.doc = "What to check:", .group = 1},
    {"seeds", KEY_SEEDS, "N", 0,
     "Add N runs on seeded schedules, with short reads, spurious wake-ups and late timers", 0},
    {"ignore", KEY_IGNORE, "REGEX", 0, "Leave out the lines and the files' names that match. May be repeated",
     0},
    {"timeout", KEY_TIMEOUT, "TIME", 0,
     "A run that takes longer has hung (default: " LIMIT_TEXT "s, or sooner if it is idle for much longer "
     "than a native run takes)",
     0},
    {.doc = "For a daemon:", .group = 2},
    {"test", KEY_TEST, "COMMAND", 0, "The shell command that tests it, run natively in the same sandbox", 0},
    {.doc = "Reports (- is stdout):", .group = 3},
    {"json", KEY_JSON, "FILE", 0, "The verdict and every run", 0},
    {"junit", KEY_JUNIT, "FILE", 0, "A test case for each green run, as JUnit XML", 0},
    {0},
};

/* Each run sets these two for itself. */
static long long take_setting(const struct argp_state *state, struct check_plan *plan, const char *name,
                              long long otherwise)
{
    const char *text = g_environ_getenv(plan->environment, name);
    long long value = text ? args_number(state, name, text, 1, G_MAXINT64) : otherwise;
    plan->environment = g_environ_unsetenv(plan->environment, name);
    return value;
}

static void complete(const struct argp_state *state, struct check_plan *plan)
{
    if (plan->test && !readiness_is_given(&plan->readiness))
        usage_error(state, "--test needs --port or --ready, to tell when the daemon is up");
    if (!plan->test && readiness_is_given(&plan->readiness))
        usage_error(state, "--port and --ready are for a daemon, which needs --test");
    plan->workers = take_setting(state, plan, "GREENSHIM_WORKERS", DEFAULT_WORKERS);
    long long replayed = take_setting(state, plan, "GREENSHIM_SEED", 0);
    plan->first_seed = replayed ? replayed : 1;
    if (replayed && plan->seeds == 0)
        plan->seeds = 1;
    if (plan->first_seed + plan->seeds - 1 > G_MAXUINT32)
        usage_error(state, "--seeds would go past the last seed, %u", G_MAXUINT32);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct check_plan *plan = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &plan->readiness;
        state->child_inputs[1] = &plan->environment;
        break;
    case KEY_SEEDS:
        plan->seeds = args_number(state, "--seeds", arg, 0, MAX_SEEDS);
        break;
    case KEY_TEST:
        plan->test = args_shell_command(state, "--test", arg);
        break;
    case KEY_TIMEOUT:
        plan->limit = args_seconds(state, "--timeout", arg);
        plan->limit_was_given = true;
        break;
    case KEY_IGNORE:
        g_ptr_array_add(plan->ignored, args_regex(state, "--ignore", arg));
        break;
    case KEY_JSON:
        report_file_choose(&plan->files[CHECK_JSON], state, "--json", arg);
        break;
    case KEY_JUNIT:
        report_file_choose(&plan->files[CHECK_JUNIT], state, "--junit", arg);
        break;
    case ARGP_KEY_ARG:
        plan->command = args_rest(state);
        break;
    case ARGP_KEY_NO_ARGS:
        usage_error(state, "no command to check");
    case ARGP_KEY_END:
        complete(state, plan);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void check_plan_parse(struct check_plan *plan, int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&readiness_argp, 0, "When the daemon is up:", 2},
        {&preload_tuning_argp, 0, "The library's settings, for the green runs:", 4},
        {0},
    };
    static const struct argp argp = {options, parse_option, "[--] COMMAND [ARG...]", doc, children,
                                     NULL,    NULL};
    *plan = (struct check_plan){
        .limit = DEFAULT_LIMIT,
        .ignored = g_ptr_array_new(),
        .environment = preload_remove(g_get_environ()),
        .files = {[CHECK_JSON].render = report_render_json, [CHECK_JUNIT].render = check_render_junit},
    };
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, plan) != 0)
        exit(EXIT_USAGE);
}

static void add_text(GStrvBuilder *words, const char *flag, const char *value)
{
    if (!value)
        return;
    g_strv_builder_add(words, flag);
    g_strv_builder_add(words, value);
}

static void add_number(GStrvBuilder *words, const char *flag, double value)
{
    g_autofree char *text = g_strdup_printf("%g", value);
    add_text(words, flag, value > 0 ? text : NULL);
}

char *check_plan_replay(const struct check_plan *plan, long long seed)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *number = g_strdup_printf("%lld", seed);
    add_text(words, program_invocation_name, "check");
    add_text(words, "--seed", number);
    add_text(words, "--start", g_environ_getenv(plan->environment, "GREENSHIM_START"));
    add_number(words, "--timeout", plan->limit_was_given ? plan->limit : 0);
    for (guint i = 0; i < plan->ignored->len; i++)
        add_text(words, "--ignore", g_regex_get_pattern(plan->ignored->pdata[i]));
    add_number(words, "--port", plan->readiness.port);
    add_text(words, "--ready", plan->readiness.command);
    add_number(words, "--start-timeout", plan->readiness.limit_was_given ? plan->readiness.limit : 0);
    add_text(words, "--test", plan->test);
    g_strv_builder_add(words, "--");
    for (char **word = plan->command; *word; word++)
        g_strv_builder_add(words, *word);
    g_auto(GStrv) line = g_strv_builder_end(words);
    return report_shell_line(line);
}
