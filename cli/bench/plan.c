#include "cli/bench/plan.h"

#include <stdlib.h>

#include "cli/args.h"
#include "cli/bench/metric.h"
#include "cli/bench/render.h"
#include "cli/commands.h"
#include "cli/preload.h"
#include "cli/term.h"

#define DAEMON_ROUNDS 6
#define COMMAND_ROUNDS 10
#define DEFAULT_LIMIT 600

enum { MAX_ROUNDS = 10000, MAX_WARMUPS = 100 };

enum {
    KEY_LOAD = 0x100,
    KEY_METRIC,
    KEY_PREPARE,
    KEY_ROUNDS,
    KEY_WARMUP,
    KEY_TIMEOUT,
    KEY_SWEEP,
    KEY_DAEMON_CPUS,
    KEY_LOAD_CPUS,
    KEY_JSON,
    KEY_MARKDOWN,
    KEY_HTML,
};

static const char doc[] =
    "Is it faster on green threads? Starts a daemon natively and green in alternating rounds, runs your "
    "load against it, and compares. Without --load, times COMMAND itself."
    "\v"
    "Examples:\n"
    "  greenshim bench --port 8080 --html out.html \\\n"
    "      --load 'wrk -t1 -c500 -d2 --latency http://127.0.0.1:8080/' -- ./daemon\n"
    "  greenshim bench --port 6379 --sweep n=10,100 \\\n"
    "      --load 'redis-benchmark -t get -c {n}' -- redis-server\n"
    "  greenshim bench -- xz -T4 -kf big.tar\n"
    "\n"
    "Exit status: 0 with a verdict, whichever it is; 1 if a round fails; 2 for a bad command line.";

static const struct argp_option options[] = {
    {.doc = "What to measure:", .group = 1},
    {"load", KEY_LOAD, "COMMAND", 0,
     "The shell command that loads the daemon. The output of wrk, ab, sysbench and redis-benchmark is "
     "understood; any other is timed",
     0},
    {"metric", KEY_METRIC, "NAME=REGEX", 0,
     "Read a figure from the load's output: the first group of the last match. NAME:lower or NAME:higher "
     "says which is better. May be repeated",
     0},
    {"sweep", KEY_SWEEP, "NAME=A,B,...", 0,
     "Repeat it all for each value, which replaces {NAME} in the commands", 0},
    {.doc = "Rounds:", .group = 2},
    {"rounds", KEY_ROUNDS, "N", 0,
     "Pairs of a native and a green run (default: " G_STRINGIFY(DAEMON_ROUNDS) ", or " G_STRINGIFY(
         COMMAND_ROUNDS) " without --load)",
     0},
    {"warmup", KEY_WARMUP, "N", 0, "Runs of the load that are not counted, after each start (default: 1)", 0},
    {"prepare", KEY_PREPARE, "COMMAND", 0, "A shell command to run before each start", 0},
    {"timeout", KEY_TIMEOUT, "TIME", 0,
     "The limit for each run of the load or of --prepare (default: " G_STRINGIFY(DEFAULT_LIMIT) "s)", 0},
    {"daemon-cpus", KEY_DAEMON_CPUS, "LIST", 0, "Pin COMMAND to these CPUs, such as 0,2-3", 0},
    {"load-cpus", KEY_LOAD_CPUS, "LIST", 0, "Pin the load to these CPUs", 0},
    {.doc = "Reports (- is stdout):", .group = 3},
    {"json", KEY_JSON, "FILE", 0, "Every round's figures, and the results", 0},
    {"markdown", KEY_MARKDOWN, "FILE", 0, "The verdict and the table", 0},
    {"html", KEY_HTML, "FILE", 0, "A self-contained page with plots from gnuplot", 0},
    {0},
};

static void parse_cpus(const struct argp_state *state, const char *what, const char *text,
                       struct cpu_choice *choice)
{
    cpu_set_t usable;
    sched_getaffinity(0, sizeof usable, &usable);
    *choice = (struct cpu_choice){.text = text};
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(**range ? *range : " ", "-", 2);
        int first = args_number(state, what, ends[0], 0, CPU_SETSIZE - 1);
        int last = ends[1] ? args_number(state, what, ends[1], first, CPU_SETSIZE - 1) : first;
        for (int cpu = first; cpu <= last; cpu++) {
            if (!CPU_ISSET(cpu, &usable))
                usage_error(state, "%s: CPU %d is not one of the %d usable here", what, cpu,
                            CPU_COUNT(&usable));
            CPU_SET(cpu, &choice->set);
        }
    }
    if (CPU_COUNT(&choice->set) == 0)
        usage_error(state, "%s takes a list of CPUs, such as 0,2-3", what);
}

/* Splits NAME=REST, and returns the name for g_free. */
static char *split_name(const struct argp_state *state, const char *usage, const char *text,
                        const char **rest)
{
    const char *equals = strchr(text, '=');
    g_autofree char *name = g_strstrip(g_strndup(text, equals ? equals - text : 0));
    if (!equals || !*name || !equals[1])
        usage_error(state, "%s, not '%s'", usage, text);
    *rest = equals + 1;
    return g_utf8_make_valid(name, -1);
}

/* Takes any ":lower" or ":higher" off the name. Without one, times and errors are better lower. */
static enum better take_direction(char *name)
{
    static const char costs[] =
        "^(?!.*(per.?s|/s))(.*[^a-z])?"
        "(lat(ency)?|time|duration|elapsed|delay|[mun]s|sec(ond)?s|p[0-9]+|errors?|fail[a-z]*)"
        "([^a-z].*)?$";
    char *colon = strrchr(name, ':');
    g_autofree char *word = g_strstrip(g_ascii_strdown(colon ? colon + 1 : "", -1));
    if (!colon || colon == name || (strcmp(word, "lower") != 0 && strcmp(word, "higher") != 0))
        return g_regex_match_simple(costs, name, G_REGEX_CASELESS, 0) ? BETTER_LOWER : BETTER_HIGHER;
    *colon = '\0';
    g_strchomp(name);
    return strcmp(word, "lower") == 0 ? BETTER_LOWER : BETTER_HIGHER;
}

static void parse_metric(const struct argp_state *state, const char *text, GArray *metrics)
{
    const char *pattern;
    char *name = split_name(state, "--metric takes NAME=REGEX", text, &pattern);
    enum better better = take_direction(name);
    const struct metric *builtin = metric_builtin(name);
    if (builtin && builtin->source != SOURCE_LOAD)
        usage_error(state, "--metric: bench measures %s itself; choose another name", name);
    struct user_metric user = {builtin ? *builtin : (struct metric){name, name, "", better, SOURCE_USER},
                               args_regex(state, "--metric", pattern)};
    for (guint i = 0; i < metrics->len; i++)
        if (strcmp(g_array_index(metrics, struct user_metric, i).metric.name, user.metric.name) == 0)
            usage_error(state, "--metric %s is given twice", name);
    g_array_append_val(metrics, user);
}

/* A value goes into shell commands, inside any kind of quotes or none, so it must mean nothing to a shell. */
static void parse_sweep(const struct argp_state *state, const char *text, struct bench_plan *plan)
{
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.:/@";
    if (plan->parameter)
        usage_error(state, "--sweep can be given only once");
    const char *list;
    plan->parameter = split_name(state, "--sweep takes NAME=A,B,...", text, &list);
    plan->values = g_strsplit(list, ",", -1);
    for (char **value = plan->values; *value; value++)
        if (!*g_strstrip(*value) || (*value)[strspn(*value, harmless)])
            usage_error(state, "--sweep: a value is made of letters, digits and _-+=.:/@, not '%s'", *value);
}

static bool uses_parameter(const struct bench_plan *plan)
{
    const struct workload *workload = &plan->workload;
    g_autofree char *mark = g_strdup_printf("{%s}", plan->parameter);
    g_autofree char *command = g_strjoinv(" ", workload->command);
    const char *places[] = {command, workload->load, workload->prepare, workload->readiness.command};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (places[i] && strstr(places[i], mark))
            return true;
    return false;
}

static void complete(const struct argp_state *state, struct bench_plan *plan)
{
    const struct workload *workload = &plan->workload;
    if (workload->load && !readiness_is_given(&workload->readiness))
        usage_error(state, "--load needs --port or --ready, to tell when the daemon is up");
    if (!workload->load && (readiness_is_given(&workload->readiness) || plan->load_cpus.text))
        usage_error(state, "--port, --ready and --load-cpus are for a daemon, which needs --load");
    if (plan->parameter && !uses_parameter(plan))
        usage_error(state, "--sweep: no command mentions {%s}", plan->parameter);
    g_autofree char *gnuplot = g_find_program_in_path("gnuplot");
    if (plan->files[BENCH_HTML].path && !gnuplot)
        die(EXIT_USAGE, "--html needs gnuplot (Debian and Ubuntu: gnuplot-nox)");
    if (plan->rounds == 0)
        plan->rounds = workload->load ? DAEMON_ROUNDS : COMMAND_ROUNDS;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
    struct bench_plan *plan = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &plan->workload.readiness;
        state->child_inputs[1] = &plan->environment;
        break;
    case KEY_LOAD:
        plan->workload.load = args_shell_command(state, "--load", arg);
        break;
    case KEY_PREPARE:
        plan->workload.prepare = args_shell_command(state, "--prepare", arg);
        break;
    case KEY_METRIC:
        parse_metric(state, arg, plan->user_metrics);
        break;
    case KEY_SWEEP:
        parse_sweep(state, arg, plan);
        break;
    case KEY_ROUNDS:
        plan->rounds = args_number(state, "--rounds", arg, 2, MAX_ROUNDS);
        break;
    case KEY_WARMUP:
        plan->warmups = args_number(state, "--warmup", arg, 0, MAX_WARMUPS);
        break;
    case KEY_TIMEOUT:
        plan->limit = args_seconds(state, "--timeout", arg);
        break;
    case KEY_DAEMON_CPUS:
        parse_cpus(state, "--daemon-cpus", arg, &plan->daemon_cpus);
        break;
    case KEY_LOAD_CPUS:
        parse_cpus(state, "--load-cpus", arg, &plan->load_cpus);
        break;
    case KEY_JSON:
        report_file_choose(&plan->files[BENCH_JSON], state, "--json", arg);
        break;
    case KEY_MARKDOWN:
        report_file_choose(&plan->files[BENCH_MARKDOWN], state, "--markdown", arg);
        break;
    case KEY_HTML:
        report_file_choose(&plan->files[BENCH_HTML], state, "--html", arg);
        break;
    case ARGP_KEY_ARG:
        plan->workload.command = args_rest(state);
        break;
    case ARGP_KEY_NO_ARGS:
        usage_error(state, "no command to measure");
    case ARGP_KEY_END:
        complete(state, plan);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void bench_plan_parse(struct bench_plan *plan, int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&readiness_argp, 0, "When the daemon is up:", 1},
        {&preload_tuning_argp, 0, "The library's settings, for the green runs:", 4},
        {0},
    };
    static const struct argp argp = {options, parse_option, "[--] COMMAND [ARG...]", doc, children,
                                     NULL,    NULL};
    *plan = (struct bench_plan){
        .warmups = 1,
        .limit = DEFAULT_LIMIT,
        .user_metrics = g_array_new(false, false, sizeof(struct user_metric)),
        .environment = preload_remove(g_get_environ()),
        .files = {[BENCH_JSON].render = report_render_json,
                  [BENCH_MARKDOWN].render = bench_render_markdown,
                  [BENCH_HTML].render = bench_render_html},
    };
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, plan) != 0)
        exit(EXIT_USAGE);
}

bool bench_plan_is_control(const struct bench_plan *plan)
{
    return g_strcmp0(g_environ_getenv(plan->environment, "GREENSHIM_START"), "never") == 0;
}

static char *substitute(const char *text, const char *parameter, const char *value)
{
    if (!text || !value)
        return g_strdup(text);
    g_autofree char *mark = g_strdup_printf("{%s}", parameter);
    GString *result = g_string_new(text);
    g_string_replace(result, mark, value, 0);
    return g_string_free(result, false);
}

struct workload bench_plan_workload(const struct bench_plan *plan, const char *value)
{
    const struct workload *pattern = &plan->workload;
    struct workload workload = {.command = g_new0(char *, g_strv_length(pattern->command) + 1),
                                .load = substitute(pattern->load, plan->parameter, value),
                                .prepare = substitute(pattern->prepare, plan->parameter, value),
                                .readiness = pattern->readiness};
    workload.readiness.command = substitute(pattern->readiness.command, plan->parameter, value);
    for (size_t i = 0; pattern->command[i]; i++)
        workload.command[i] = substitute(pattern->command[i], plan->parameter, value);
    return workload;
}

void workload_clear(struct workload *workload)
{
    g_strfreev(workload->command);
    g_free(workload->load);
    g_free(workload->prepare);
    g_free(workload->readiness.command);
}
